op_sources += files('norm.c', 'reference.c')
op_names += ['rms_norm', 'layer_norm']
