if has_python and get_option('b_sanitize') == 'none'
  test('python', pytest, args: files('test_package.py'), env: test_env,
       depends: [python_module, python_copies], suite: 'unsanitized', timeout: 600)
  test('python-vision', pytest, args: files('test_vision.py'), env: test_env,
       depends: [python_module, python_copies], suite: 'unsanitized', timeout: 600)
  test('python-install', pytest, args: files('test_pip.py'), env: test_env,
       suite: ['full', 'unsanitized'], timeout: 600)
endif
