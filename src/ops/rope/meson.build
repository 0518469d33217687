op_sources += files('fused.c', 'rope.c', 'turn.c')
op_kernels += ['ops/rope/fused.cl', 'ops/rope/rope.cl']
op_names += ['rope', 'fused_rope']
