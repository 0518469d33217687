op_sources += files('linear.c', 'terms.c', 'tiled.c')
op_kernels += ['elementwise/rows.cl', 'elementwise/shared.cl', 'elementwise/squares.cl',
               'elementwise/vector.cl']
