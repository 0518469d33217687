core_sources += files('capabilities.c', 'device.c', 'execute.c', 'find.c', 'program.c', 'query.c',
                      'retarget.c', 'scratch.c', 'stopwatch.c', 'storage.c')
