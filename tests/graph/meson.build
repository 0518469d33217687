foreach name : ['replay', 'planning', 'fusion', 'random']
  test('graph_' + name,
       executable('test_graph_' + name, 'test_' + name + '.c', 'fixture.c', dependencies: test_dep),
       env: test_env, timeout: 900)
endforeach
