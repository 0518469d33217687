/* Arithmetic on views, against enumerating their elements. */
#include "problem/overlap.h"
#include "problem/tensor.h"
#include "support/opencl.h"

enum { DRAWS = 20000, MEMORY_BYTES = 4096 };

static hone_tensor draw_view(uint64_t *seed)
{
    hone_tensor view = {.dtype = hone_draw(seed, 0, 1) ? HONE_F32 : HONE_F16,
                        .rank = (int32_t)hone_draw(seed, 0, 3),
                        .offset = hone_draw(seed, 0, 30)};
    for (int axis = 0; axis < view.rank; axis++) {
        view.shape[axis] = hone_draw(seed, 1, 4);
        view.strides[axis] = hone_draw(seed, 0, 1) ? hone_draw(seed, 0, 4) : hone_draw(seed, 0, 24);
    }
    return view;
}

/* Adds one to each byte of each element. Returns the most that any byte then has. */
static int paint(const hone_tensor *view, int64_t origin, unsigned char *bytes)
{
    int64_t size = (int64_t)hone_dtype_size(view->dtype);
    int64_t index[HONE_MAX_RANK] = {0};
    int most = 0;
    do {
        for (int64_t at = 0; at < size; at++) {
            int count = ++bytes[origin + hn_position(view, index) * size + at];
            most = count > most ? count : most;
        }
    } while (hn_next_index(view, -1, index));
    return most;
}

START_TEST(overlap_is_exact)
{
    uint64_t seed = 1;
    int overlaps = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        hone_tensor one = draw_view(&seed);
        hone_tensor other = draw_view(&seed);
        int64_t origin = hone_draw(&seed, 0, 8) * 2;
        unsigned char ones[MEMORY_BYTES] = {0};
        unsigned char others[MEMORY_BYTES] = {0};
        bool repeats = paint(&one, origin, ones) > 1;
        paint(&other, 0, others);
        bool meet = false;
        for (size_t at = 0; at < hone_buffer_bytes(&other); at++)
            meet |= ones[at] && others[at];
        if (hn_overlaps_itself(&one) != repeats ||
            hn_views_overlap(&one, origin, &other, 0) != meet)
            ck_abort_msg("draw %d", draw);
        overlaps += meet;
    }
    ck_assert(overlaps > DRAWS / 10 && overlaps < DRAWS * 9 / 10);
}
END_TEST

START_TEST(large_interleaved_slices_do_not_overlap)
{
    hone_tensor fused = hone_dense(NULL, HONE_F16, SHAPE(64, 32768, 3 * 4096));
    hone_tensor q = hone_slice(&fused, -1, 0, 4096);
    hone_tensor k = hone_slice(&fused, -1, 4096, 4096);
    hone_tensor straddling = hone_slice(&fused, -1, 4095, 4096);
    ck_assert(!hn_views_overlap(&q, 0, &k, 0));
    ck_assert(hn_views_overlap(&q, 0, &straddling, 0));
}
END_TEST

START_TEST(collapsing_keeps_which_elements_go_together)
{
    uint64_t seed = 2;
    for (int draw = 0; draw < DRAWS / 4; draw++) {
        hone_tensor other = draw_view(&seed);
        hone_tensor views[] = {hone_dense_like(&other, HONE_F32), other};
        int64_t partners[64];
        int64_t index[HONE_MAX_RANK] = {0};
        do
            partners[hn_position(&views[0], index)] = hn_position(&views[1], index);
        while (hn_next_index(&other, -1, index));

        hone_collapse(views, 2);
        bool kept = hone_element_count(&views[0]) == hone_element_count(&other);
        do
            kept &= partners[hn_position(&views[0], index)] == hn_position(&views[1], index);
        while (hn_next_index(&views[0], -1, index));
        if (!kept)
            ck_abort_msg("draw %d", draw);
    }
}
END_TEST

START_TEST(a_permuted_dense_view_collapses_to_one_axis)
{
    hone_tensor dense = hone_dense(NULL, HONE_F32, SHAPE(3, 1, 4, 5));
    hone_tensor view = hone_transpose(&dense, 0, -1);
    hone_collapse(&view, 1);
    ck_assert(view.rank == 1 && view.shape[0] == 60 && view.strides[0] == 1);
}
END_TEST

START_TEST(vector_width_follows_the_offset_and_every_stride)
{
    hone_tensor rows = hone_dense(NULL, HONE_F32, SHAPE(5, 24));
    ck_assert_int_eq(hone_vector_width(&rows, -1, 16), 8);
    ck_assert_int_eq(hone_vector_width(&rows, -1, 4), 4);
    ck_assert_int_eq(hone_vector_width(&rows, 0, 4), 1);
    hone_tensor shifted = hone_slice(&rows, 1, 2, 16);
    ck_assert_int_eq(hone_vector_width(&shifted, 1, 16), 2);
}
END_TEST

START_TEST(extents_round_up)
{
    static const int64_t cases[][3] = {{0, 1, 0},       {1, 1, 1},       {3, 1, 4},
                                       {4096, 1, 4096}, {4097, 1, 8192}, {3000, 2, 3072},
                                       {3073, 2, 4096}, {2049, 4, 2560}};
    for (int at = 0; at < COUNT_OF(cases); at++)
        ck_assert_int_eq(hone_round_extent(cases[at][0], (int32_t)cases[at][1]), cases[at][2]);
}
END_TEST

START_TEST(bad_arguments_make_invalid_views)
{
    hone_tensor good = hone_dense(NULL, HONE_F32, SHAPE(4, 6));
    ck_assert_uint_eq(hone_buffer_bytes(&good), 96);
    hone_tensor bad[] = {hone_dense(NULL, HONE_F32, 9, good.shape),
                         hone_dense(NULL, HONE_F32, 2, NULL),
                         hone_dense(NULL, HONE_F32, SHAPE(INT64_MAX / 2, 3, 5)),
                         hone_transpose(&good, 0, 2),
                         hone_slice(&good, 1, 4, 3),
                         hone_slice(&good, 0, -1, 2)};
    for (int at = 0; at < COUNT_OF(bad); at++) {
        int64_t bytes;
        ck_assert_ptr_nonnull(hn_tensor_fault(&bad[at], &bytes));
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("views");
    TCase *tests = test_case(suite, "views");
    tcase_add_test(tests, overlap_is_exact);
    tcase_add_test(tests, large_interleaved_slices_do_not_overlap);
    tcase_add_test(tests, collapsing_keeps_which_elements_go_together);
    tcase_add_test(tests, a_permuted_dense_view_collapses_to_one_axis);
    tcase_add_test(tests, vector_width_follows_the_offset_and_every_stride);
    tcase_add_test(tests, extents_round_up);
    tcase_add_test(tests, bad_arguments_make_invalid_views);
    return suite;
}
