cache_support = static_library(
  'cache-support', 'fuzz_import.c', 'records.c', on_windows ? [] : 'hazards.c',
  dependencies: test_dep.partial_dependency(includes: true, compile_args: true))

wrap_heap = '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=free'

foreach name : ['allocations', 'faults', 'import', 'operators', 'processes', 'store', 'transfer',
                'versions']
  test('cache_' + name,
       executable('test_cache_' + name, name + '.c', link_with: cache_support,
                  link_args: name == 'allocations' ? wrap_heap : [], dependencies: test_dep),
       env: test_env, timeout: 600)
endforeach

if cc.get_id() == 'clang'
  executable('fuzz_import', 'fuzz_import.c', link_args: '-fsanitize=fuzzer',
             dependencies: internal_dep, build_by_default: false)
endif

test('cache_command', pytest, args: files('test_command.py', 'test_report.py'), env: test_env,
     depends: tune_cache, timeout: 600)
