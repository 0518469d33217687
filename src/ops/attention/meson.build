op_sources += files('calls.c', 'inputs.c', 'operators.c', 'plain.c', 'problem.c', 'reference.c')
op_kernels += ['attention/plain.cl']
op_names += ['attention', 'block_sparse_attention']
