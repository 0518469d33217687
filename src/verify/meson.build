core_sources += files('data.c', 'gate.c', 'harness.c', 'sample.c')
