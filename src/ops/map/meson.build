op_sources += files('map.c')
op_names += ['map']
