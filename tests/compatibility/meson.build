test('compatibility', pytest, args: meson.current_source_dir(), env: test_env, timeout: 600,
     suite: 'unsanitized', depends: [tune_warm, tune_cache, tune_bench])
