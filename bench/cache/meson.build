executable('cache-scale', 'scale.c', dependencies: internal_dep)
