op_sources += files('geometry.c', 'pool.c', 'reference.c', 'variants.c')
op_kernels += ['pool/burst.cl', 'pool/columns.cl', 'pool/lines.cl', 'pool/pixels.cl',
               'pool/plain.cl', 'pool/window.cl']
op_names += ['avg_pool']
