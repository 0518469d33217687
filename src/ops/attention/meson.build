op_sources += files('calls.c', 'inputs.c', 'operators.c', 'plain.c', 'problem.c', 'reference.c')
op_kernels += ['attention/plain.cl']
op_names += ['attention', 'block_sparse_attention']

op_sources += files('mma.c', 'split.c', 'tiling.c', 'wgmma.c')
op_kernels += ['attention/mma.cl', 'attention/split.cl', 'attention/wgmma.cl']

op_sources += files('cpu.c', 'tiled.c')
op_kernels += ['attention/cpu.cl', 'attention/tiled.cl']
