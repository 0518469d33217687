op_sources += files('add.c')
op_names += ['add']
