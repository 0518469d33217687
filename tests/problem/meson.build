foreach name : ['views', 'calls', 'definitions']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_dep), env: test_env)
endforeach
