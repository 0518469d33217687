foreach name, file : {'attention': 'test_attention.c', 'attention_sparse': 'test_sparse.c',
                      'attention_calls': 'test_calls.c', 'attention_serving': 'test_serving.c'}
  program = executable('test_' + name, file, dependencies: test_dep)
  test(name, program, env: test_env, timeout: 600)
  if name == 'attention'
    test('attention_stack', find_program('sh'), env: test_env, timeout: 600, suite: 'unsanitized',
         args: ['-c', 'ulimit -s 512 && CK_RUN_CASE=stack exec "$0"', program])
  endif
endforeach
