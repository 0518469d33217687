/* The device under test, as itself and posing as others, so that their variants run too. */
#ifndef HONE_TESTS_PERSONAS_H
#define HONE_TESTS_PERSONAS_H

#include "opencl.h"
#include "tuner/program_cache.h"
#include "verify/harness.h"

typedef struct persona {
    const char *name;
    hn_device device;
    hn_program_cache *programs;
    hn_stopwatch *stopwatch;
} persona;

/* NULL past the last. The first is the device as itself. */
persona *test_persona(int position);
bool test_is_simulated(void);
/* After test_persona: chooses the matrix unit of the pose that runs the `matrix` variants. It
 * starts as the number in HONE_TEST_MATRIX_UNIT, or as gfx11's. False on a GPU, which has no such
 * pose. */
bool test_emulate(hone_matrix_unit unit);

/* The built-in operators. It uses no OpenCL. */
const hn_registry *test_registry(void);

hn_candidate draw_candidate(const hn_variant *variant, uint64_t *seed);
bool persona_accepts(const persona *posing, const hn_candidate *candidate,
                     const hone_problem *problem);

/* Operator steps get their default candidates. These fail the test, with all needed to repeat it.
 */
void persona_build(persona *posing, const hn_candidate *candidate, const hone_problem *problem,
                   hn_executable *executable);
void persona_check(persona *posing, const hn_candidate *candidate, hone_data *data);
/* As the runtime does before a program first serves. */
void persona_probe(persona *posing, const hn_candidate *candidate, const hone_problem *problem,
                   uint64_t seed);
void persona_fail(const persona *posing, const hn_candidate *candidate, const hone_problem *problem,
                  const char *reason);

#endif
