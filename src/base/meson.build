core_sources += files('element.c', 'error.c', 'hash.c', 'log.c', 'random.c', 'text.c')
