shared_module('from-c', 'from_c.c', dependencies: hone_dep)
