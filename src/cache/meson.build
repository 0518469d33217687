core_sources += files(
  'arena.c', 'binaries.c', 'db.c', 'entry.c', 'identity.c', 'location.c', 'lookup.c', 'merge.c',
  'owner.c', 'query.c', 'rank.c', 'row.c', 'save.c', 'schema.c', 'store.c',
)
