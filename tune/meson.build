# So that the commands find the library wherever the prefix is moved.
command_rpath = '$ORIGIN/../' + get_option('libdir')

subdir('common')
subdir('warm')
subdir('cache')
