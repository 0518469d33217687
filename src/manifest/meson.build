core_sources += files('callbacks.c', 'fields.c', 'launches.c', 'operator.c', 'variants.c')
