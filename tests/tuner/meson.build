faulty_plugin = shared_module('faulty', 'faulty.c', include_directories: public_include,
                              dependencies: opencl.partial_dependency(compile_args: true))

test('tuner',
     executable('test_tuner', 'fake.c', 'faulty.c', 'suite.c', 'test_budget.c', 'test_gate.c',
                'test_memory.c', 'test_trials.c', dependencies: test_dep),
     env: test_env, timeout: 600)
