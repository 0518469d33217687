test('docs', pytest, args: files('test_manual.py'), env: test_env, timeout: 300,
     depends: [tune_warm, libhone], suite: 'unsanitized')
