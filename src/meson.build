core_sources = []
# What keeps no state of the library's. The commands link their own copy.
support_sources = []
subdir('os')
subdir('base')
subdir('problem')
subdir('manifest')
subdir('device')
subdir('cache')
subdir('search')
subdir('verify')
subdir('tuner')
subdir('runtime')
subdir('graph')

# Each folder adds its C files, its kernels (paths under cl/) and the names of its operators.
# The kernel reduce/plain.cl becomes `extern const char hn_cl_reduce_plain[]`, and the name `sum`
# registers `const hone_operator hn_op_sum`.
op_sources = []
op_kernels = ['hone/subgroup.cl', 'hone/types.cl']
op_names = []

subdir('engines/map')
subdir('engines/rows')
subdir('engines/contraction')
subdir('ops')

support = static_library('hone-support', support_sources, include_directories: internal_include,
                         dependencies: library_deps, gnu_symbol_visibility: 'hidden', pic: true)
# hone.map says which of its functions are exported.
core = static_library('hone-core', core_sources, include_directories: internal_include,
                      dependencies: library_deps, c_args: hit_path_args, pic: true)

version_script = meson.current_source_dir() / 'hone.map'
export_args = ['-Wl,--version-script=' + version_script,
               on_windows ? '-Wl,--export-all-symbols' : '-Wl,-Bsymbolic-functions']
# A wheel holds no links, so there the file's name is the soname.
file_version = get_option('wheel') ? {} : {'version': meson.project_version()}
libhone = both_libraries('hone', link_whole: [core, ops, support], dependencies: library_deps,
                         link_args: on_macos ? [] : export_args,
                         link_depends: version_script, soversion: 0, install: true,
                         kwargs: file_version)

hone_dep = declare_dependency(link_with: libhone, include_directories: public_include,
                              dependencies: opencl)
meson.override_dependency('hone', hone_dep)

# For the commands, which also call the private exports of private.h.
command_dep = declare_dependency(link_with: [support, libhone.get_shared_lib()],
                                 include_directories: internal_include,
                                 dependencies: [opencl, cjson, libm, system_deps])

# For tests and developers' benchmarks. The whole library is exported, so that plugins call this
# copy.
internal_dep = declare_dependency(link_whole: [core, ops, support], include_directories: internal_include,
                                  dependencies: library_deps, link_args: on_windows ? [] : '-rdynamic')

install_subdir('../include/hone', install_dir: get_option('includedir'))
import('pkgconfig').generate(libhone, description: 'Autotuning OpenCL kernel runtime',
                             requires: opencl)
