tune_warm = executable('tune-warm',
  files('cases.c', 'main.c', 'message.c', 'options.c', 'plan.c', 'post.c', 'process.c',
        'progress.c', 'report.c', 'scouts.c', 'supervisor.c', 'worker.c'),
  dependencies: tune_command_dep, install_rpath: command_rpath,
  install_dir: command_dir, install: true)
