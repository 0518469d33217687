/* Lets any driver pose as one that runs chains, so that all but their PTX is tested without
 * NVIDIA's.
 */
#ifndef HONE_TESTS_CHAIN_DRIVER_H
#define HONE_TESTS_CHAIN_DRIVER_H

typedef enum chain_habit {
    CHAINS_REAL, /* it poses as nothing */
    CHAINS_RIGHT,
    CHAINS_SLOW,
    CHAINS_WRONG,
    CHAINS_REFUSED
} chain_habit;

extern chain_habit chains_habit;
extern int chain_builds;

#endif
