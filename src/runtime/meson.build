core_sources += files('background.c', 'call.c', 'exit.c', 'memo.c', 'options.c', 'plan.c',
                      'plugin.c', 'policy.c', 'runtime.c', 'select.c', 'tune.c')
