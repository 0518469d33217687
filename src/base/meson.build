core_sources += files('clock.c', 'element.c', 'error.c', 'hash.c', 'log.c', 'random.c')
