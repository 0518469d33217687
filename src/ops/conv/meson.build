op_sources += files('conv.c', 'direct.c', 'geometry.c', 'reference.c', 'steps.c', 'winograd.c')
op_names += ['conv']
foreach kernel : ['direct', 'pad', 'winograd']
  op_kernels += 'ops/conv/@0@.cl'.format(kernel)
endforeach
