# An installed library that was built with a sanitizer would need its runtime in every user.
if get_option('b_sanitize') == 'none' and get_option('commands')
  installed = [libhone.get_shared_lib(), libhone.get_static_lib(), tune_bench, tune_cache, tune_warm]
  foreach name : ['install', 'abi', 'structure', 'msvc']
    test(name, pytest, args: files('test_' + name + '.py'), env: test_env,
         depends: installed, suite: 'unsanitized', timeout: 1200)
  endforeach
endif
