core_sources += files('clock.c', 'library.c', 'memory.c', 'thread.c')
