op_sources += files('dot.c', 'matmul.c', 'projection.c', 'projection_reference.c', 'reference.c',
                    'weights.c', 'weights_reference.c')
op_names += ['matmul', 'quantized_matmul', 'indexed_matmul', 'fused_projection']
