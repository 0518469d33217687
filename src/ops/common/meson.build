op_sources += files('index.c')
