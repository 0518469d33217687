core_sources += files('element.c', 'error.c', 'hash.c', 'log.c', 'random.c', 'text.c')

core_sources += files('expression.c', 'expression_evaluate.c', 'expression_text.c')
