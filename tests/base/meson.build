test('base', executable('test_base', 'test_base.c', dependencies: test_dep), env: test_env)
test('expression', executable('test_expression', 'test_expression.c', dependencies: test_dep),
     env: test_env, timeout: 300)
test('embed', pytest, args: files('test_embed.py'), env: test_env, suite: 'unsanitized')

fuzzes = cc.has_argument('-fsanitize=fuzzer-no-link')
build_target('fuzz-expression', 'fuzz_expression.c', dependencies: internal_dep,
             target_type: fuzzes ? 'executable' : 'static_library',
             link_args: fuzzes ? ['-fsanitize=fuzzer'] : [], build_by_default: false)
