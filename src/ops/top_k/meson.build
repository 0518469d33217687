op_sources += files('top_k.c', 'variants.c')
op_kernels += ['ops/top_k/counting.cl', 'ops/top_k/merging.cl', 'ops/top_k/plain.cl']
op_names += ['top_k']
