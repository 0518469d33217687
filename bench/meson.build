ceiling_kernel = custom_target(
  'hn_cl_bench_ceiling', input: kernel_root / 'bench/ceiling.cl', output: 'ceiling_kernel.c',
  depfile: 'ceiling_kernel.d',
  command: [python, embed, kernel_root, '@INPUT@', 'hn_cl_bench_ceiling', '@OUTPUT@', '@DEPFILE@'])

tune_bench = executable(
  'tune-bench', 'baseline.c', 'ceiling.c', 'dashboard.c', 'fixture.c', 'list.c', 'main.c',
  'options.c', 'report.c', 'run.c', 'save.c', 'sustained.c', ceiling_kernel,
  dependencies: tune_command_dep, install_rpath: command_rpath,
  install_dir: command_dir, install: get_option('commands'))

if development
  subdir('peers')
  subdir('overhead')
  subdir('search')
  subdir('cache')
  subdir('python')
endif
