# The examples see the public headers and the shared library only.
quickstart = executable('quickstart', 'quickstart.c', dependencies: hone_dep)

blur = executable('blur-image', 'blur/main.c', 'blur/operator.c', dependencies: hone_dep)
blur_plugin = shared_module('blur-plugin', 'blur/operator.c', dependencies: hone_dep,
                            name_prefix: '')

gpt2 = executable('gpt2-generate', 'gpt2/checkpoint.c', 'gpt2/main.c', 'gpt2/model.c',
                  'gpt2/support.c', 'gpt2/vocabulary.c', dependencies: [hone_dep, cjson])
