core_sources += files('history.c', 'model.c', 'search.c', 'statistics.c')
