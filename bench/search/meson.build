search_replay = executable('search-replay', 'replay.c', 'recording.c', dependencies: internal_dep)
executable('search-miss-cost', 'miss_cost.c', dependencies: internal_dep)
