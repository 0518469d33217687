test('add', executable('test_add', 'test_add.c', dependencies: test_dep), env: test_env,
     timeout: 600)
