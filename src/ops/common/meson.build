op_sources += files('axes.c', 'index.c', 'views.c')
