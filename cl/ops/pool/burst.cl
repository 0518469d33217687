/* window.cl with leave to use many registers. NVIDIA's assembler then starts all of a work-item's
 * loads at once, instead of a few at a time, which shortens a problem too small to fill the GPU.
 */
#include "lib/ptx/barrier.cl"

#define AT_ENTRY REGISTERS_AT_ENTRY(168)
#include "ops/pool/window.cl"
