core_sources += files('bind.c', 'calls.c', 'chains/bind.c', 'chains/plan.c', 'chains/rows.c',
                      'fusion/draft.c', 'fusion/fuse.c', 'fusion/maps.c',
                      'fusion/narrow.c', 'fusion/order.c', 'fusion/projections.c', 'fusion/ropes.c', 'layout.c',
                      'node_plans.c', 'plan.c', 'print.c', 'record.c', 'replay.c', 'tune.c')
