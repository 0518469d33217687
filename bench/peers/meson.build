clblast = dependency('clblast')
first_result = executable('first-result', 'first_result.c', dependencies: internal_dep)
shared_module('peer-clblast-tuned', 'clblast_tuned.c', name_prefix: '',
              include_directories: public_include, dependencies: [opencl, clblast])

openblas = dependency('openblas', required: false)
peer_plugins = []
if openblas.found()
  peer_plugins += shared_module('peer-openblas', 'openblas.c', name_prefix: '',
                                include_directories: public_include,
                                dependencies: [opencl, openblas])
endif
