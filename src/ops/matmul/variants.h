#ifndef HN_MATMUL_VARIANTS_H
#define HN_MATMUL_VARIANTS_H

#include <hone/extend.h>

extern const hone_variant hn_matmul_wgmma;
extern const hone_variant hn_matmul_mma;
extern const hone_variant hn_matmul_skinny;
extern const hone_variant hn_matmul_dmma;
extern const hone_variant hn_matmul_tiled;
extern const hone_variant hn_matmul_cpu_skinny;
extern const hone_variant hn_matmul_cpu;
extern const hone_variant hn_matmul_clblast;
extern const hone_variant hn_matmul_plain;

#endif
