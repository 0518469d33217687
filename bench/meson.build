if development
  subdir('search')
  subdir('cache')
endif
