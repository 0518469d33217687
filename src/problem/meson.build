core_sources += files('attrs.c', 'build_options.c', 'candidate.c', 'definition.c', 'image.c',
                      'includes.c', 'key.c', 'operands.c', 'overlap.c', 'paste.c', 'problem.c',
                      'problem_json.c', 'recipe.c', 'registry.c', 'tensor.c')
