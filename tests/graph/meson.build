foreach name : ['replay', 'planning', 'fusion', 'random']
  test('graph_' + name,
       executable('test_graph_' + name, 'test_' + name + '.c', 'fixture.c', dependencies: test_dep),
       env: test_env, timeout: 900)
endforeach

# It replaces the driver's functions, as ELF allows.
if host_machine.system() == 'linux'
  test('graph_chains',
       executable('test_graph_chains', 'test_chains.c', 'chain_driver.c', 'fixture.c',
                  dependencies: test_dep),
       env: test_env, timeout: 900)
endif
