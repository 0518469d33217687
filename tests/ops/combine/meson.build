test('combine', executable('test_combine', 'test_combine.c', dependencies: test_dep), env: test_env,
     timeout: 600)
