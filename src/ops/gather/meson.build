op_sources += files('gather.c', 'reference.c')
op_kernels += ['ops/gather/rows.cl']
op_names += ['gather', 'scatter']
