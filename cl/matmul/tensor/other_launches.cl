/* The kernels that run before and after a tensor-core product, built only where they are needed. */
#include "lib/index.cl"

#if PACKS
#include "matmul/tensor/pack.cl"
#endif
#if SPLITS_K && !JOINS_PARTS
#include "matmul/finish.cl"
#endif
