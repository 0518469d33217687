tune_warm = executable('tune-warm',
  files('cases.c', 'main.c', 'message.c', 'options.c', 'plan.c', 'post.c', 'process.c',
        'progress.c', 'report.c', 'scouts.c', 'supervisor.c', 'worker.c'),
  dependencies: tune_common_dep, install: true)
