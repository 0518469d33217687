subdir('common')
subdir('warm')
subdir('cache')
