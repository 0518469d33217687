support_sources += files('child.c', 'clock.c', 'file.c', 'library.c', 'lock.c', 'memory.c',
                         'process.c', 'text.c', 'thread.c')
