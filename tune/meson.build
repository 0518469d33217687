# So that the commands find the library wherever the prefix is moved.
command_rpath = (on_macos ? '@loader_path' : '$ORIGIN') + '/../' + get_option('libdir')
command_resources = on_windows ? import('windows').compile_resources('command.rc',
                                                                     depend_files: 'command.manifest') : []

subdir('common')
subdir('warm')
subdir('cache')
