project('hone', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
        default_options: ['c_std=c11', 'warning_level=3', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
python = find_program('python3')
on_windows = host_machine.system() == 'windows'
on_macos = host_machine.system() == 'darwin'
add_project_arguments(
  '-D_GNU_SOURCE', '-DCL_TARGET_OPENCL_VERSION=120',
  '-DHONE_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wno-unused-parameter'),
  language: 'c')

if on_macos
  add_project_arguments('-DCL_SILENCE_DEPRECATION', language: 'c')
endif

# For the path of a cache hit: public functions may be inlined within their files, and GCC does not
# copy tensors with x86's string instructions, which are slow to start.
hit_path_args = cc.get_supported_arguments('-fno-semantic-interposition',
                                           '-mstringop-strategy=libcall')

opencl = dependency('OpenCL')
cjson = dependency('libcjson')
libm = cc.find_library('m')
clblast = dependency('clblast', required: get_option('clblast'))
add_project_arguments('-DHN_HAS_CLBLAST=@0@'.format(clblast.found().to_int()), language: 'c')
sqlite = dependency('sqlite3')
# What src/os needs.
system_deps = on_windows ? [sqlite] : [dependency('threads'), cc.find_library('dl', required: false)]
if on_macos
  system_deps += cc.find_library('iconv')
endif
library_deps = [opencl, cjson, libm, clblast, sqlite, system_deps]
public_include = include_directories('include')
internal_include = include_directories('include', 'src')

development = get_option('development').disable_auto_if(meson.is_subproject()).allowed()
command_dir = get_option('bindir')
has_python = get_option('wheel') or (development and not meson.is_cross_build())
if has_python
  interpreter = import('python').find_installation()
endif
if get_option('wheel')
  command_dir = interpreter.get_install_dir(pure: false) / 'hone/bin'
endif

subdir('src')
if not get_option('wheel')
  subdir('packaging')
endif
if get_option('llama_source') != ''
  subdir('integrations/ggml')
endif

if get_option('commands') or development
  subdir('tune')
  subdir('bench')
endif
if has_python
  subdir('python/hone')
endif
if development
  subdir('examples')
  subdir('tests')
endif
