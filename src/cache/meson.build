# store.h describes the three parts.
core_sources += files('db/db.c', 'db/failure.c', 'db/location.c', 'db/merge.c',
                      'db/owner.c', 'db/query.c', 'db/row.c', 'db/schema.c')
core_sources += files('store/binaries.c', 'store/entry.c', 'store/identity.c', 'store/lookup.c',
                      'store/rank.c', 'store/save.c', 'store/store.c', 'store/verdicts.c')
core_sources += files('admin/export.c', 'admin/handle.c', 'admin/import.c', 'admin/prune.c',
                      'admin/verify.c', 'admin/visit.c')
