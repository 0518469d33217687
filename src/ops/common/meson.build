op_sources += files('axes.c', 'formats.c', 'fused.c', 'index.c', 'rows.c', 'sliding.c', 'views.c')
