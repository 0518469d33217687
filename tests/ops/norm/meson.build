test('norm', executable('test_norm', 'test_norm.c', dependencies: test_dep), env: test_env,
     timeout: 900)
