op_names += 'matmul'
op_sources += files('geometry.c', 'launch.c', 'matmul.c', 'plain.c', 'reference.c')
op_kernels += ['matmul/plain.cl']
subdir('tensor')
