op_sources += files('layout.c', 'linear.c', 'tiled.c')
op_kernels += ['engines/map/rows.cl', 'engines/map/shared.cl', 'engines/map/squares.cl',
               'engines/map/vector.cl']
