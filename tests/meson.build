check = dependency('check')
# A Python test runs as: test(name, pytest, args: files(...), env: test_env, depends: ...).
pytest = find_program('pytest-3', 'pytest')

test_env = environment({
  'HONE_BUILD_DIR': meson.project_build_root(),
  'HONE_SOURCE_DIR': meson.project_source_root(),
  'HONE_CACHE': ':memory:',
  # Meson would otherwise fill every allocation, the barely touched buffers of gigabytes too.
  'MALLOC_PERTURB_': '0',
  'PYTHONDONTWRITEBYTECODE': '1',
})

# Elsewhere a plugin finds Hone's functions in the program that loads it.
plugin_dep = on_windows ? hone_dep : hone_dep.partial_dependency(includes: true, compile_args: true)

subdir('support')

subdir('base')
subdir('problem')
subdir('device')
subdir('cache')
subdir('search')
subdir('tuner')
subdir('runtime')
subdir('graph')
subdir('manifest')
subdir('generic')
subdir('mutation')
subdir('ptx')
subdir('ports')
subdir('ops/reduce')
subdir('ops/softmax')
subdir('ops/add')
subdir('ops/combine')
subdir('ops/map')
subdir('ops/norm')
subdir('ops/rope')
subdir('ops/gather')
subdir('ops/top_k')
subdir('ops/pool')
subdir('ops/conv')
subdir('ops/matmul')
subdir('ops/matmul/tensor')
subdir('ops/attention')
subdir('ops/vsa')
subdir('workload')
subdir('warm')
subdir('drivers')
subdir('bench')
subdir('examples')
subdir('python')
subdir('compatibility')
subdir('docs')
subdir('install')
if get_option('llama_source') != ''
  test_env.set('LLAMA_BIN_DIR', llama_libraries)
  subdir('ggml')
endif
