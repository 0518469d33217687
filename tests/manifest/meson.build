foreach name : ['reader', 'running']
  test('manifest_' + name,
       executable('test_' + name, 'test_' + name + '.c', 'texts.c', dependencies: test_dep),
       env: test_env, timeout: 600)
endforeach
test('manifest_commands', pytest, args: files('test_commands.py'), env: test_env, timeout: 600,
     suite: 'unsanitized', depends: [tune_warm, tune_bench])
