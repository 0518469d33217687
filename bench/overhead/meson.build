muted = []
foreach call : ['clGetMemObjectInfo', 'clGetCommandQueueInfo', 'clRetainEvent', 'clReleaseEvent',
                'clRetainCommandQueue', 'clReleaseCommandQueue', 'clSetKernelArg',
                'clEnqueueNDRangeKernel']
  muted += '-Wl,--wrap=' + call
endforeach
executable('call-overhead', 'call_overhead.c', 'mute.c', dependencies: internal_dep,
           link_args: muted)
executable('launch-cost', 'launch_cost.c', dependencies: hone_dep)
