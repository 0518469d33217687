test('rope', executable('test_rope', 'test_rope.c', dependencies: test_dep), env: test_env,
     timeout: 900)
