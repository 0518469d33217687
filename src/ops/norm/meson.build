op_sources += files('group_norm.c', 'norm.c', 'reference.c')
op_names += ['rms_norm', 'layer_norm', 'group_norm']
