core_sources += files('budget.c', 'build_queue.c', 'contest.c', 'entrants.c', 'fallback.c',
                      'finals.c', 'first_use.c', 'subject.c',
                      'program_cache.c', 'ranking.c', 'records.c', 'schedule.c',
                      'seeding.c', 'stale.c', 'trial.c', 'trial_backend.c', 'trial_log.c', 'tuner.c')
