/* The structs of index arithmetic, for the host and for kernels, which take them by value. */
#ifndef HN_WALK_H
#define HN_WALK_H

/* A number to divide by, with the multiplier and shift that replace the division. */
typedef struct hn_divisor {
    uint64_t value;
    uint32_t multiplier;
    uint32_t shift;
} hn_divisor;

#define WALK_AXES 8

/* The axes that some views share, innermost first. */
#define WALK_OF(views)                                                                             \
    struct {                                                                                       \
        int64_t rank;                                                                              \
        struct {                                                                                   \
            hn_divisor extent;                                                                     \
            int64_t strides[views];                                                                \
        } axes[WALK_AXES];                                                                         \
    }

typedef WALK_OF(4) hn_walk;

#endif
