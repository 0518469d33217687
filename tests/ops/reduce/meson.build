test('reduce', executable('test_reduce', 'test_reduce.c', dependencies: test_dep),
     env: test_env, timeout: 1200)
