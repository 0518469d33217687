pose = shared_module('pose', 'pose.c', dependencies: [opencl, system_deps])
executable('driven-app', 'app.c', dependencies: command_dep)

foreach name : ['drivers', 'production']
  test(name, pytest, args: files('test_' + name + '.py'), env: test_env, timeout: 1200,
       suite: 'unsanitized')
endforeach
