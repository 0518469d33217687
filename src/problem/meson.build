core_sources += files('attrs.c', 'candidate.c', 'definition.c', 'includes.c', 'key.c', 'operands.c', 'overlap.c', 'problem.c',
                      'problem_json.c', 'recipe.c', 'registry.c', 'tensor.c')
