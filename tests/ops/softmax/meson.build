test('softmax', executable('test_softmax', 'test_softmax.c', dependencies: test_dep),
     env: test_env, timeout: 1200)
test('reduce-softmax-defaults', executable('test_defaults', 'test_defaults.c', dependencies: test_dep),
     env: test_env, timeout: 600)
