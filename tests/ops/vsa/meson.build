test('vsa', executable('test_vsa', 'test_vsa.c', dependencies: test_dep), env: test_env,
     timeout: 600)
