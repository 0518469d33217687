op_sources += files('mma.c', 'pack.c', 'tensor_map.c', 'tiling.c', 'wgmma.c', 'wgmma_guess.c')
op_kernels += ['matmul/tensor/mma.cl', 'matmul/tensor/wgmma.cl']
