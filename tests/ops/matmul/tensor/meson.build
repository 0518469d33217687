test('matmul_tensor', executable('test_matmul_tensor', 'test_tensor.c', dependencies: test_dep),
     env: test_env, timeout: 600)
