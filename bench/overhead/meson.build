muted = []
foreach call : ['clSetKernelArg', 'clEnqueueNDRangeKernel']
  muted += '-Wl,--wrap=' + call
endforeach
executable('call-overhead', 'call_overhead.c', dependencies: internal_dep, link_args: muted)
