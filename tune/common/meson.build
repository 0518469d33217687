tune_common_sources = files(
  'attrs.c', 'case_data.c', 'shapes.c', 'cli.c', 'files.c', 'json_file.c', 'npy.c', 'npy_header.c', 'session.c',
  'sweep.c', 'table.c', 'tensors.c', 'workload.c')
tune_common = static_library('tune-common', tune_common_sources,
                             include_directories: internal_include, dependencies: library_deps)
tune_common_dep = declare_dependency(link_with: tune_common, dependencies: internal_dep,
                                     include_directories: include_directories('..'))
tune_command_dep = declare_dependency(link_with: tune_common, dependencies: command_dep,
                                      sources: command_resources,
                                      include_directories: include_directories('..'))
