test('matmul', executable('test_matmul', 'products.c', 'test_epilogue.c', 'test_operator.c',
                          'test_variants.c', dependencies: test_dep),
     env: test_env, timeout: 3600)

test('weights', executable('test_weights', 'test_weights.c', dependencies: test_dep), env: test_env,
     timeout: 600)
