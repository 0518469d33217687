op_sources += files('geometry.c', 'pool.c', 'reference.c', 'variants.c')
op_names += ['avg_pool', 'max_pool']
foreach variant : ['burst', 'columns', 'lines', 'pixels', 'plain', 'window']
  op_kernels += ['ops/pool/' + variant + '.cl']
endforeach
