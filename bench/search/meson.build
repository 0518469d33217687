search_replay = executable('search-replay', 'replay.c', 'recording.c', dependencies: internal_dep)
