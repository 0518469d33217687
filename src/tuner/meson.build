core_sources += files('builds.c', 'contest.c', 'field.c', 'finals.c', 'lab.c', 'ledger.c', 'loans.c',
                      'program_cache.c', 'ranking.c', 'trial.c', 'tuner.c')
