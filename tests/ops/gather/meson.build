test('gather', executable('test_gather', 'test_gather.c', dependencies: test_dep), env: test_env,
     timeout: 900)
