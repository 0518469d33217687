/* "example.blur": a box blur of a grey image, whose edges repeat. It is linked into blur-image, and
 * is also a plugin, so that tune-warm and tune-bench can use it. */
#include <hone/extend.h>

enum { IMAGE, BLURRED };
enum { RADIUS };
enum { TILE_X, TILE_Y, ROWS };
enum { LARGEST_RADIUS = 16 };

/* A group copies its tile and a border into local memory. Each work-item then owns ROWS pixels of
 * one column, and slides the window down them. */
static const char source[] =
    "kernel void blur(global const uchar *x, long x_at, global uchar *y, long y_at,\n"
    "                 int height, int width, long x_row, long y_row)\n"
    "{\n"
    "    enum { SIDE = 2 * RADIUS + 1, WIDE = TILE_X + SIDE - 1, HIGH = TILE_Y * ROWS + SIDE - 1 "
    "};\n"
    "    local uchar tile[HIGH][WIDE];\n"
    "    int left = get_group_id(0) * TILE_X;\n"
    "    int top = get_group_id(1) * TILE_Y * ROWS;\n"
    "    for (int row = get_local_id(1); row < HIGH; row += TILE_Y)\n"
    "        for (int column = get_local_id(0); column < WIDE; column += TILE_X)\n"
    "            tile[row][column] = x[x_at + clamp(top + row - RADIUS, 0, height - 1) * x_row +\n"
    "                                  clamp(left + column - RADIUS, 0, width - 1)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "\n"
    "    int column = get_local_id(0);\n"
    "    int first = get_local_id(1) * ROWS;\n"
    "    int sum = 0;\n"
    "    for (int row = first; row < first + ROWS + SIDE - 1; row++) {\n"
    "        int done = row - SIDE + 1;\n"
    "        for (int across = column; across < column + SIDE; across++)\n"
    "            sum += tile[row][across] - (done > first ? tile[done - 1][across] : 0);\n"
    "        if (done >= first && top + done < height && left + column < width)\n"
    "            y[y_at + (top + done) * y_row + left + column] = sum / (SIDE * SIDE);\n"
    "    }\n"
    "}\n";

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_tensor *x = hone_operand(problem, IMAGE);
    const hone_tensor *y = hone_operand(problem, BLURRED);
    int64_t radius = hone_attr_int(problem, RADIUS);
    int64_t tile_bytes = (knobs[TILE_X] + 2 * radius) * (knobs[TILE_Y] * knobs[ROWS] + 2 * radius);
    if (tile_bytes > hone_recipe_device(recipe)->declared_local_bytes)
        return hone_refuse(recipe, "the tile does not fit in local memory");

    hone_define(recipe, "RADIUS", radius);
    hone_launch_2d(recipe, "blur", x->shape[1], hone_ceil_div(x->shape[0], knobs[ROWS]),
                   knobs[TILE_X], knobs[TILE_Y]);
    hone_arg_tensor(recipe, x);
    hone_arg_tensor(recipe, y);
    hone_arg_int(recipe, (int32_t)x->shape[0]);
    hone_arg_int(recipe, (int32_t)x->shape[1]);
    hone_arg_long(recipe, x->strides[0]);
    hone_arg_long(recipe, y->strides[0]);
    return true;
}

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, IMAGE);
    const hone_tensor *y = hone_operand(problem, BLURRED);
    if (x->rank != 2 || hone_element_count(x) > INT32_MAX / 2)
        return hone_reject(problem, "x is %s; it must be [height, width], under 2^30 pixels",
                           hone_shape_text(x).text);
    if (x->strides[1] != 1 || (y && y->strides[1] != 1))
        return hone_reject(problem, "the pixels of a row must be adjacent");
    if ((uint64_t)hone_attr_int(problem, RADIUS) > LARGEST_RADIUS)
        return hone_reject(problem, "radius must be from 0 to %d", LARGEST_RADIUS);
    hone_tensor expected = hone_dense(NULL, HONE_U8, 2, x->shape);
    return hone_expect_output(problem, BLURRED, &expected);
}

static int64_t inside(int64_t position, int64_t extent)
{
    return position < 0 ? 0 : position < extent ? position : extent - 1;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    const int64_t *shape = hone_operand(problem, IMAGE)->shape;
    int64_t radius = hone_attr_int(problem, RADIUS);
    int64_t pixel[2];
    while (hone_next_output(data, BLURRED, pixel)) {
        int64_t sum = 0;
        for (int64_t row = pixel[0] - radius; row <= pixel[0] + radius; row++)
            for (int64_t column = pixel[1] - radius; column <= pixel[1] + radius; column++)
                sum += (int64_t)hone_read(
                    data, IMAGE, (int64_t[]){inside(row, shape[0]), inside(column, shape[1])});
        int64_t mean = sum / ((2 * radius + 1) * (2 * radius + 1));
        hone_expect(data, (double)mean, 0);
    }
    return true;
}

static const hone_knob knobs[] = {HONE_KNOB("TILE_X", 16, 8, 16, 32, 64, 128),
                                  HONE_KNOB("TILE_Y", 4, 1, 2, 4, 8, 16),
                                  HONE_KNOB("ROWS", 4, 1, 2, 4, 8, 16, 32), HONE_END};
static const hone_variant tiled = {
    .size = sizeof tiled, .name = "tiled", .source = source, .knobs = knobs, .describe = describe};
static const hone_variant *const variants[] = {&tiled, NULL};
static const hone_operand_def operands[] = {HONE_INPUT("x", HONE_TYPE(HONE_U8)),
                                            HONE_OUTPUT("y", HONE_TYPE(HONE_U8)), HONE_END};
static const hone_attr_def attrs[] = {HONE_ATTR("radius", HONE_ATTR_INT, 0, 1), HONE_END};

static const hone_operator blur = {.size = sizeof blur,
                                   .name = "example.blur",
                                   .operands = operands,
                                   .attrs = attrs,
                                   .variants = variants,
                                   .check = check,
                                   .reference = reference};

hone_status hone_plugin_v1(hone_runtime *runtime)
{
    return hone_register_operator(runtime, &blur);
}
