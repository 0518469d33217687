# A C test defines test_suite() and runs as:
#   test(name, executable('test_' + name, files, dependencies: test_dep), env: test_env, timeout: 600)
support = static_library('test-support', 'axpy.c', 'files.c', 'main.c', 'opencl.c', 'personas.c', 'variants.c',
                         include_directories: internal_include, dependencies: [check, library_deps])
test_dep = declare_dependency(link_with: support, include_directories: include_directories('..'),
                              dependencies: [check, internal_dep],
                              compile_args: on_windows ? ['-include', meson.current_source_dir() / 'posix_on_windows.h'] : [])
