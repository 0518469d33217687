/* A stored problem in a few characters, for tables and names. */
#ifndef HN_COMMON_SHAPES_H
#define HN_COMMON_SHAPES_H

enum { HN_SHAPES_COLUMNS = 32 };

typedef struct hn_shapes {
    char text[HN_SHAPES_COLUMNS + 1];
} hn_shapes;

/* The first input's type, and the shapes of the first two: "f16 512x64 64x128". */
hn_shapes hn_problem_shapes(const char *problem, char separator);

#endif
