/* The kernels that run before and after a tensor-core product, built only where they are needed. */
#include "engines/contraction/tensor/tiling.cl"

#if PACKS
#include "engines/contraction/tensor/pack.cl"
#endif
#if SPLITS_K && !JOINS_PARTS
#include "engines/contraction/finish.cl"
#endif
