test('search', executable('test_search', 'test_search.c', dependencies: test_dep),
     env: test_env, timeout: 600)
test('search-replay', pytest, args: files('test_replay.py'), env: test_env, depends: search_replay)
