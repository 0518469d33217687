/* y = a + b, or y = a + b c, on views of one shape: what add and vsa_combine both come down to. */
#ifndef HN_ELEMENTWISE_TERMS_H
#define HN_ELEMENTWISE_TERMS_H

#include "../common/index.h"

enum { HN_TERM_Y, HN_TERM_A, HN_TERM_B, HN_TERM_C, HN_TERM_LIMIT };

/* How a view lies along a row, which is y's innermost axis. As in cl/elementwise/terms.cl. */
typedef enum hn_access {
    HN_ACCESS_STRIDED,
    HN_ACCESS_CONSTANT,  /* stride 0 */
    HN_ACCESS_UNALIGNED, /* stride 1 */
    HN_ACCESS_ALIGNED,   /* stride 1, and aligned to `vector` */
    HN_ACCESS_TURNED     /* strided, with stride 1 from row to row */
} hn_access;

typedef struct hn_terms {
    hone_tensor views[HN_TERM_LIMIT];
    int count; /* of views: 4 with c */

    /* hn_terms_analyse fills the rest. */
    int32_t rank;
    int64_t elements;
    int64_t row_length;
    int32_t vector; /* the widest that y allows, up to 16 bytes */
    hn_access access[HN_TERM_LIMIT];
    bool turned;         /* some input is */
    bool turned_aligned; /* all of those are aligned to `vector` from row to row */
    bool wide;
} hn_terms;

/* An operator's way to its terms: the `user` of its definition and of its variants. */
typedef struct hn_term_source {
    void (*view)(const hone_problem *problem, hn_terms *terms); /* sets `views` and `count` */
} hn_term_source;

/* Collapses the source's views. If an input is turned, its contiguous axis is second to last. */
void hn_terms_analyse(const hn_term_source *source, const hone_problem *problem, hn_terms *terms);

/* An operator's `bucket`. */
void hn_terms_bucket(void *source, const hone_problem *problem, hone_bucket *bucket);

/* Makes the defines that terms.cl needs. */
void hn_terms_define(hone_recipe *recipe, const hn_terms *terms);
/* Adds the arguments of TERM_PARAMETERS. */
void hn_arg_terms(hone_recipe *recipe, const hn_terms *terms);

/* For kernels that ask for no alignment, so that all alignments share one build. */
void hn_terms_forget_alignment(hn_terms *terms);
/* For kernels that do not turn inputs. */
void hn_terms_forget_turns(hn_terms *terms);

#endif
