# The examples see the public headers and the shared library only.
quickstart = executable('quickstart', 'quickstart.c', dependencies: hone_dep)
