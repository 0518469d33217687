executable('list-builds', 'list_builds.c', dependencies: tune_common_dep)
