op_sources += files('softmax.c')
op_names += ['softmax', 'log_softmax']
