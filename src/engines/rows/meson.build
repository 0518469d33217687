op_sources += files('layout.c', 'line.c', 'normalise.c', 'normalise_gpu.c', 'reduce.c')
foreach kernel : ['columns', 'cpu', 'plain', 'rows', 'shared']
  op_kernels += 'engines/rows/reduce/@0@.cl'.format(kernel)
endforeach
foreach kernel : ['cpu', 'held', 'online', 'plain']
  op_kernels += 'engines/rows/normalise/@0@.cl'.format(kernel)
endforeach
