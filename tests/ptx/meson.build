foreach name : ['retarget', 'link']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_dep), env: test_env)
endforeach

clang = find_program('clang-15', 'clang', required: false)
ptxas = find_program('ptxas', dirs: '/usr/local/cuda/bin', required: false)
libclc = '/usr/lib/clc/nvptx64--nvidiacl.bc'
if not (clang.found() and ptxas.found() and import('fs').is_file(libclc))
  message('Not assembling NVIDIA kernels: that needs clang, libclc and ptxas')
  subdir_done()
endif

assemble = static_library('assemble', 'assemble.c', include_directories: internal_include,
                          dependencies: library_deps,
                          c_args: ['-DCLANG="@0@"'.format(clang.full_path()),
                                   '-DPTXAS="@0@"'.format(ptxas.full_path()),
                                   '-DLIBCLC="@0@"'.format(libclc)])
test('assemble',
     executable('test_assemble', 'test_assemble.c', link_with: assemble, dependencies: test_dep),
     env: test_env, suite: 'unsanitized', timeout: 1200)
executable('kernel-report', 'kernel_report.c', link_with: assemble, dependencies: tune_common_dep)
