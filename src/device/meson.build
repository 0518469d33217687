core_sources += files('device.c', 'execute.c', 'find.c', 'program.c', 'retarget.c', 'scratch.c',
                      'stopwatch.c', 'storage.c')
