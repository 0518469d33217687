foreach name : ['modes', 'plans', 'operands', 'queues', 'extending', 'gate', 'mistakes', 'threads',
                'upgrade']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_dep),
       env: test_env, timeout: 900)
endforeach

test('shrinking', executable('test_shrinking', 'test_shrinking.c',
                             dependencies: [test_dep, tune_common_dep]),
     env: test_env, timeout: 300)

intercepted = []
foreach call : [
  'malloc', 'calloc', 'realloc', 'aligned_alloc', 'strdup', 'sqlite3_step',
  'clCreateBuffer', 'clCreateCommandQueue', 'clCreateProgramWithSource',
  'clCreateProgramWithBinary', 'clBuildProgram', 'clCreateKernel', 'clCreateKernelsInProgram',
  'clGetDeviceInfo',
  'clGetProgramInfo', 'clGetKernelInfo', 'clGetKernelWorkGroupInfo', 'clGetMemObjectInfo',
  'clGetCommandQueueInfo', 'clGetEventProfilingInfo', 'clSetKernelArg', 'clEnqueueNDRangeKernel',
  'clEnqueueReadBuffer', 'clEnqueueWriteBuffer', 'clEnqueueFillBuffer', 'clEnqueueCopyBuffer',
  'clEnqueueMarkerWithWaitList', 'clRetainEvent', 'clRetainCommandQueue', 'clRetainContext',
  'clRetainMemObject',
  'clReleaseEvent', 'clReleaseCommandQueue', 'clReleaseContext', 'clReleaseMemObject',
  'clReleaseProgram', 'clReleaseKernel',
]
  intercepted += '-Wl,--wrap=' + call
endforeach
test('failures', executable('test_failures', 'test_failures.c', 'intercept.c',
                            dependencies: test_dep, link_args: intercepted),
     env: test_env, timeout: 1800)
