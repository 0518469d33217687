op_sources += files('layout.c', 'reduce.c', 'reference.c', 'variants.c')
op_kernels += ['reduce/columns.cl', 'reduce/cpu.cl', 'reduce/plain.cl', 'reduce/rows.cl',
               'reduce/shared.cl']
op_names += ['sum', 'mean', 'max', 'min', 'argmax', 'argmin']
