logits = executable('logits', 'logits.c',
                    c_args: '-isystem' + llama_source / 'include',
                    dependencies: [ggml_headers, ggml_base,
                                   cc.find_library('ggml', dirs: llama_libraries),
                                   cc.find_library('llama', dirs: llama_libraries)])

foreach name : ['operators', 'models']
  test('ggml_' + name, pytest, args: ['-s', files('test_' + name + '.py')], suite: 'ggml',
       env: test_env, timeout: 900, depends: [logits, ggml_backend, pose, tune_warm, tune_cache])
endforeach
