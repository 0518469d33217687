# ggml's interface for back ends changes without notice, so the back end is built against the very
# checkout that will load it.
llama_source = get_option('llama_source')
llama_build = get_option('llama_build') != '' ? get_option('llama_build') : llama_source / 'build'
llama_libraries = llama_build / 'bin'
ggml_headers = declare_dependency(compile_args: ['-isystem' + llama_source / 'ggml/include',
                                                 '-isystem' + llama_source / 'ggml/src'])
ggml_base = cc.find_library('ggml-base', dirs: llama_libraries)

# Hone is inside it, so that it is one file.
ggml_backend = shared_module('ggml-hone',
                             files('backend.c', 'buffers.c', 'calls.c', 'device.c', 'host_buffers.c', 'operators.c',
                                   'registry.c', 'rope.c', 'values.c'),
                             include_directories: public_include,
                             link_with: libhone.get_static_lib(),
                             link_args: ['-Wl,--exclude-libs,ALL', '-Wl,--no-undefined'],
                             dependencies: [ggml_headers, ggml_base, library_deps],
                             gnu_symbol_visibility: 'hidden', install: true)
