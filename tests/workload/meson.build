foreach name : ['npy', 'table', 'workload']
  test(name, executable('test_' + name, 'test_' + name + '.c', 'scratch.c',
                        dependencies: [test_dep, tune_common_dep]),
       env: test_env, timeout: 600)
endforeach

fuzzes = cc.has_argument('-fsanitize=fuzzer-no-link')
build_target('fuzz-readers', 'fuzz.c', target_type: fuzzes ? 'executable' : 'static_library',
             dependencies: tune_common_dep, link_args: fuzzes ? ['-fsanitize=fuzzer'] : [],
             build_by_default: false)
