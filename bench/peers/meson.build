executable('first-result', 'first_result.c', dependencies: internal_dep)

peer_plugins = []
foreach library : ['clblast', 'openblas']
  found = dependency(library, required: false)
  if found.found()
    peer_plugins += shared_module('peer-' + library, library + '.c', 'product.c', name_prefix: '',
                                  include_directories: public_include,
                                  dependencies: [opencl, found, system_deps])
  endif
endforeach
