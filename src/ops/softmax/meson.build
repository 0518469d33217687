op_sources += files('gpu.c', 'layout.c', 'reference.c', 'softmax.c', 'variants.c')
op_kernels += ['softmax/cpu.cl', 'softmax/held.cl', 'softmax/online.cl', 'softmax/plain.cl']
op_names += ['softmax', 'log_softmax']
