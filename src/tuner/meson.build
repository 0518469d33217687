core_sources += files('budget.c', 'build_queue.c', 'chains.c', 'contest.c', 'entrants.c', 'fallback.c',
                      'finals.c', 'first_use.c', 'subject.c',
                      'program_cache.c', 'ranking.c', 'records.c', 'schedule.c',
                      'seeding.c', 'stale.c', 'stand_in.c', 'trial.c', 'trial_backend.c', 'trial_log.c', 'tuner.c')
