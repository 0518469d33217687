support_sources += files('channel.c', 'path.c')
foreach part : ['child', 'clock', 'file', 'library', 'lock', 'memory', 'process', 'text', 'thread']
  support_sources += files((on_windows ? 'windows' : 'posix') / part + '.c')
endforeach
if on_windows
  support_sources += files('windows/wide.c')
endif
