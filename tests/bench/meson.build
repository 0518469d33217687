bench_plugin = shared_module('faulty-plugin', 'faulty_plugin.c', name_prefix: '',
                             include_directories: public_include, dependencies: opencl)
foreach name : ['tune_bench', 'peers', 'formats']
  test(name, pytest, args: files('test_' + name + '.py'), env: test_env,
       depends: [tune_bench, bench_plugin, peer_plugins], timeout: 600,
       suite: name == 'tune_bench' ? [] : ['unsanitized'])
endforeach
