test('examples', pytest, args: meson.current_source_dir(), env: test_env, timeout: 900,
     priority: 1, depends: [quickstart, blur, gpt2, tune_warm, tune_bench])
