/* What the recipes for a quantised b share: the host's side of stream/lines.cl. */
#ifndef HN_CONTRACTION_STREAM_LINES_H
#define HN_CONTRACTION_STREAM_LINES_H

#include "../launch.h"

#define STREAMED_KNOB HONE_HOST_KNOB("STREAMED", 1, 0, 1)

/* Analyses the problem and defines its loaders and epilogue, or refuses. */
bool hn_stream_analyse(const hone_problem *problem, hone_recipe *recipe, hn_product *product);

/* As LINE_PITCH: the most pieces of 16 bytes that a line takes, for a step of so many weights. */
int32_t hn_line_pieces(const hn_product *product, int32_t step);

/* Starts a launch with a work-group for each task_of_group. */
void hn_stream_launch(hone_recipe *recipe, const hn_product *product, const char *kernel,
                      const hn_tiling *tiling, const hn_split *split);

#endif
