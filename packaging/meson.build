cmake_values = {
  'VERSION': meson.project_version(),
  'MAJOR': meson.project_version().split('.')[0],
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
}
foreach name : ['hone-config.cmake', 'hone-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, format: 'cmake@',
                 install_dir: get_option('libdir') / 'cmake/hone')
endforeach

if get_option('commands')
  install_man('../docs/man/tune-bench.1', '../docs/man/tune-cache.1', '../docs/man/tune-warm.1')
endif
