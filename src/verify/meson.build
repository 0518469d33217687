core_sources += files('compare.c', 'hard_inputs.c', 'probe.c', 'reshape.c',
                      'data.c', 'gate.c', 'harness.c', 'sample.c')
