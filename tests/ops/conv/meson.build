test('conv', executable('test_conv', 'test_conv.c', dependencies: test_dep), env: test_env,
     timeout: 600)
