core_sources += files('builds.c', 'contest.c', 'field.c', 'finals.c', 'lab.c', 'ledger.c', 'loans.c',
                      'ranking.c', 'trial.c', 'tuner.c')
core_sources += files('builder.c', 'check.c', 'data.c', 'rig.c', 'sample.c')
