core_sources += files('background.c', 'call.c', 'policy.c', 'select.c', 'tune.c', 'memo.c', 'options.c', 'plan.c',
                      'plugin.c', 'runtime.c')
