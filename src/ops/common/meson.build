op_sources += files('axes.c', 'formats.c', 'index.c', 'views.c')
