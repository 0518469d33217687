core_sources += files('bind.c', 'calls.c', 'fuse.c', 'layout.c', 'plan.c', 'print.c', 'record.c',
                      'replay.c', 'tune.c')
