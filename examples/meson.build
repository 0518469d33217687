# The examples see the public headers and the shared library only.
quickstart = executable('quickstart', 'quickstart.c', dependencies: hone_dep)

blur_manifest = meson.current_source_dir() / 'blur/blur.json'
blur = executable('blur-image', 'blur/main.c', dependencies: hone_dep,
                  c_args: '-DBLUR_MANIFEST="@0@"'.format(blur_manifest))

gpt2 = executable('gpt2-generate', 'gpt2/checkpoint.c', 'gpt2/main.c', 'gpt2/model.c',
                  'gpt2/support.c', 'gpt2/vocabulary.c', dependencies: [hone_dep, cjson])
