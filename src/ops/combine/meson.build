op_sources += files('combine.c', 'unfused.c')
op_kernels += ['ops/combine/unfused.cl']
op_names += ['vsa_combine']
