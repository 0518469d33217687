op_sources += files('index.c')
op_sources += files('axes.c')
