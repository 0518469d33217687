core_sources += files('background.c', 'call.c', 'lookup.c', 'memo.c', 'options.c', 'plan.c',
                      'plugin.c', 'runtime.c')
