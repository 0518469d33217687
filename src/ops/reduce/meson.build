op_sources += files('reduce.c', 'reference.c')
op_names += ['sum', 'mean', 'max', 'min', 'argmax', 'argmin']
