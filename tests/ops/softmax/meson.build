test('softmax', executable('test_softmax', 'test_softmax.c', dependencies: test_dep),
     env: test_env, timeout: 1200)
