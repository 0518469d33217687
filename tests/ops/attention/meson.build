foreach name, file : {'attention': 'test_attention.c', 'attention_sparse': 'test_sparse.c',
                      'attention_calls': 'test_calls.c'}
  test(name, executable('test_' + name, file, dependencies: test_dep), env: test_env, timeout: 600)
endforeach
