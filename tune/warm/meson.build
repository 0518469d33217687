tune_warm = executable('tune-warm',
  files('cases.c', 'check.c', 'main.c', 'message.c', 'options.c', 'plan.c', 'post.c', 'process.c',
        'progress.c', 'report.c', 'scouts.c', 'supervisor.c', 'worker.c'),
  c_args: '-DHN_SYSTEM="@0@ @1@"'.format(host_machine.system(), host_machine.cpu_family()),
  dependencies: tune_command_dep, install_rpath: command_rpath,
  install_dir: command_dir, install: true)
