core_sources += files('device_name.c', 'error.c', 'expression.c', 'expression_evaluate.c', 'expression_text.c',
                      'element.c', 'log.c')
support_sources += files('fault.c', 'hash.c', 'json.c', 'random.c', 'text.c')
