faulty_plugin = shared_module('faulty', 'faulty.c', dependencies: plugin_dep)

test('tuner',
     executable('test_tuner', 'fake.c', 'faulty.c', 'suite.c', 'test_allocation.c',
                'test_budget.c', 'test_gate.c', 'test_resuming.c', 'test_schedule.c', 'test_trials.c',
                dependencies: test_dep,
                link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc'),
     env: test_env, timeout: 600)
