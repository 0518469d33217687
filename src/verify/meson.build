core_sources += files('chained.c', 'compare.c', 'hard_inputs.c', 'images.c', 'probe.c', 'real_data.c', 'reshape.c',
                      'data.c', 'draw.c', 'gate.c', 'harness.c', 'sample.c')
