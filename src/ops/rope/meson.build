op_sources += files('rope.c')
op_kernels += ['ops/rope/rope.cl']
op_names += ['rope']
