test('capabilities', executable('test_capabilities', 'test_capabilities.c', dependencies: test_dep),
     env: test_env)

lanes_kernels = custom_target(input: kernel_root / 'tests/lanes.cl', output: 'lanes.c',
                              depfile: 'lanes.d',
                              command: [python, embed, kernel_root, '@INPUT@', 'hn_cl_tests_lanes',
                                        '@OUTPUT@', '@DEPFILE@'])
lanes = executable('test_lanes', 'test_lanes.c', lanes_kernels, dependencies: test_dep)
test('lanes', lanes, env: test_env, timeout: 600)
test('oclgrind-lanes', find_program('../generic/under-oclgrind'), args: lanes, env: test_env,
     timeout: 600, suite: 'oclgrind')

test('matrix_units', executable('test_matrix_units', 'test_matrix_units.c', dependencies: test_dep),
     env: test_env, timeout: 1200)

test('compilers', pytest, args: files('test_compilers.py'), env: test_env, suite: 'unsanitized')
