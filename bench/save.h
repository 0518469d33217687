/* --save: a case's inputs and outputs as .npy files. */
#ifndef HN_BENCH_SAVE_H
#define HN_BENCH_SAVE_H

#include "common/json_file.h"
#include "fixture.h"

/* `slices` is {"CASE": {"OPERAND": [[start, count, step], ...]}}, with a triple for each axis. */
bool hn_check_slices(const cJSON *slices, const hn_workload *workload, hn_fault *fault);

/* Writes FOLDER/CASE/OPERAND.npy after hn_fixture_check: whole, or as `slices` says. It may be
 * NULL. An operand that is both read and written also gives OPERAND.out.npy. */
hone_status hn_save_case(const hn_fixture *fixture, const char *folder, const cJSON *slices);

#endif
