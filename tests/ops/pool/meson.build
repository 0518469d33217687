test('pool', executable('test_pool', 'test_pool.c', dependencies: test_dep), env: test_env,
     timeout: 600)
