# Files, rows and entries.
core_sources += files('arena.c', 'db.c', 'entry.c', 'identity.c', 'location.c', 'merge.c', 'owner.c',
                      'query.c', 'rank.c', 'row.c', 'schema.c')
# The store that runtimes use.
core_sources += files('binaries.c', 'lookup.c', 'save.c', 'store.c')
# hone/cache.h.
core_sources += files('export.c', 'handle.c', 'import.c', 'prune.c', 'verify.c', 'visit.c')
