core_sources += files('history.c', 'likeness.c', 'model.c', 'search.c', 'statistics.c')
