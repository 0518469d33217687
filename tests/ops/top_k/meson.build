test('top_k', executable('test_top_k', 'test_top_k.c', dependencies: test_dep), env: test_env,
     timeout: 900)
