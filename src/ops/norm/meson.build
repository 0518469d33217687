op_sources += files('fused.c', 'group_norm.c', 'norm.c', 'reference.c')
op_names += ['rms_norm', 'layer_norm', 'group_norm', 'fused_norm']
