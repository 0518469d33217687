core_sources += files('build_log.c', 'capabilities.c', 'device.c', 'execute.c', 'find.c',
                      'launch.c', 'launches.c', 'parameters.c', 'program.c', 'query.c',
                      'retarget.c', 'scratch.c', 'side_queues.c', 'stopwatch.c', 'storage.c')
core_sources += files('chain/chain.c', 'chain/frame.c', 'chain/link.c', 'chain/linked.c', 'chain/step.c')
