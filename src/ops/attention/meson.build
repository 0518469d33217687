op_sources += files('calls.c', 'inputs.c', 'operators.c', 'problem.c', 'reference.c', 'tiling.c')
op_names += ['attention', 'block_sparse_attention']

foreach variant : ['cpu', 'decode', 'mma', 'plain', 'split', 'tiled', 'wgmma']
  op_sources += files(variant + '.c')
  op_kernels += ['ops/attention/' + variant + '.cl']
endforeach
