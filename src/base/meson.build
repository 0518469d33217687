core_sources += files('device_name.c', 'error.c', 'expression.c', 'expression_evaluate.c', 'expression_text.c',
                      'element.c', 'log.c', 'writer.c')
support_sources += files('arena.c', 'fault.c', 'hash.c', 'json.c', 'random.c', 'spelling.c', 'text.c',
                         'text_file.c')
