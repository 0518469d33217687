python_sources = ['__init__.py', '_commands.py', '_errors.py', '_graph.py',
                  '_images.py', '_kernels.py', '_native.pyi', '_runtime.py', '_tuning.py',
                  'py.typed']
if get_option('wheel')
  interpreter.install_sources(python_sources, subdir: 'hone', pure: false)
else
  # So that PYTHONPATH=build/python finds the whole package.
  python_copies = []
  foreach name : python_sources
    python_copies += custom_target(input: name, output: name, build_by_default: true,
                                   command: ['cp', '@INPUT@', '@OUTPUT@'])
  endforeach
endif

python_module = interpreter.extension_module(
  '_native', '../native/call.c', '../native/graph.c', '../native/module.c',
  '../native/runtime.c', '../native/status.c', '../native/values.c',
  link_with: libhone.get_shared_lib(), include_directories: public_include,
  dependencies: [opencl.partial_dependency(compile_args: true),
                 interpreter.dependency(include_type: 'system')],
  subdir: 'hone', install: get_option('wheel'))
