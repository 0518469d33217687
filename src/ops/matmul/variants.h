#ifndef HN_MATMUL_VARIANTS_H
#define HN_MATMUL_VARIANTS_H

#include <hone/extend.h>

extern const hone_variant hn_matmul_wgmma;
extern const hone_variant hn_matmul_mma;
extern const hone_variant hn_matmul_plain;

#endif
