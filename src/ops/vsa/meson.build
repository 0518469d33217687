op_sources += files('block_mean.c', 'inputs.c', 'reference.c', 'select.c', 'select_reference.c',
                    'sizes.c', 'stages.c', 'vsa.c')
op_kernels += ['ops/vsa/mean.cl', 'ops/vsa/padding.cl', 'ops/vsa/select_team.cl',
               'ops/vsa/select_warp.cl']
op_names += ['block_mean', 'select_blocks', 'video_sparse_attention']
