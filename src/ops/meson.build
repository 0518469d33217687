subdir('common')
subdir('reduce')
subdir('softmax')
subdir('add')
subdir('combine')
subdir('map')
subdir('norm')
subdir('rope')
subdir('gather')
subdir('top_k')
subdir('pool')
subdir('matmul')
subdir('conv')
subdir('attention')
subdir('vsa')

embed = files('../../scripts/embed.py')
kernel_root = meson.project_source_root() / 'cl'
foreach kernel : op_kernels
  name = 'hn_cl_' + kernel.split('.')[0].underscorify()
  op_sources += custom_target(name, input: kernel_root / kernel, output: name + '.c',
                              depfile: name + '.d',
                              command: [python, embed, kernel_root, '@INPUT@', name, '@OUTPUT@',
                                        '@DEPFILE@'])
endforeach

declarations = ''
addresses = ''
foreach name : op_names
  declarations += 'extern const hone_operator hn_op_@0@;\n'.format(name)
  addresses += '&hn_op_@0@, '.format(name)
endforeach
op_sources += configure_file(input: 'builtin.c.in', output: 'builtin.c',
                             configuration: {'DECLARATIONS': declarations, 'ADDRESSES': addresses})

ops = static_library('hone-ops', op_sources, include_directories: internal_include,
                     dependencies: library_deps, c_args: hit_path_args,
                     gnu_symbol_visibility: 'hidden', pic: true)
