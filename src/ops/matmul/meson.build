op_sources += files('matmul.c', 'reference.c')
op_names += 'matmul'
