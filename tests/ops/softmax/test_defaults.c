/* What untuned reductions and softmax are given, on made-up devices. Nothing is built. */
#include "support/personas.h"

#include "problem/key.h"

enum { KIB = 1024 };

#define DEVICE(device_kind, sm, group, local_kib)                                                  \
    {                                                                                              \
        .kind = (device_kind), .compute_units = 100, .max_group = (group),                         \
        .max_items = {(group), (group), (group)}, .nvidia_sm = (sm), .local_bytes = 32L * KIB,     \
        .declared_local_bytes = (local_kib) * (int64_t)KIB, .memory_bytes = INT64_C(1) << 36,      \
        .max_buffer_bytes = INT64_C(1) << 34                                                       \
    }

static const hone_device_info devices[] = {
    DEVICE(HONE_DEVICE_GPU, 90, 1024, 227), DEVICE(HONE_DEVICE_GPU, 61, 1024, 48),
    DEVICE(HONE_DEVICE_GPU, 0, 256, 32), DEVICE(HONE_DEVICE_GPU, 0, 64, 32),
    DEVICE(HONE_DEVICE_CPU, 0, 4096, 32)};

typedef struct choice {
    uint64_t key;
    uint64_t build;
} choice;

static choice choose(const hone_device_info *device, const char *op, const hone_tensor *x, int axis)
{
    static hone_recipe recipe;
    const hone_tensor *operands[] = {x, NULL};
    hone_attr attr = hone_int("axis", axis);
    hone_call call = hone_make_call(op, operands, 2, &attr, 1);
    hone_problem problem;
    hn_candidate candidate;
    assert_ok(hn_problem_infer(&problem, hn_registry_find(test_registry(), op), &call));
    ck_assert(hn_default_candidate(&problem, device, &candidate, &recipe));
    if (candidate.variant->def.flags & HONE_VARIANT_BASELINE)
        ck_abort_msg("only a baseline takes %s", hn_problem_to_json(&problem));
    return (choice){hn_bucket_hash(&problem), hn_build_hash(&recipe)};
}

START_TEST(a_fast_variant_takes_every_shape)
{
    static const char *const operators[] = {"softmax", "sum", "argmax"};
    enum { SHAPES = 3000 };
    /* The longest line that `online` takes grows with the square of the group. */
    int64_t most_bits = devices[_i].max_group < 256 ? 26 : 30;
    uint64_t seed = 1;
    for (int turn = 0; turn < SHAPES; turn++) {
        int64_t shape[3];
        int64_t bits_left = most_bits;
        for (int i = 0; i < 3; i++) {
            int64_t bits = hone_draw(&seed, 0, bits_left) >> hone_draw(&seed, 0, 1);
            int64_t most = INT64_C(1) << bits;
            shape[(turn + i) % 3] = hone_draw(&seed, 0, 1) ? most : hone_draw(&seed, 1, most);
            bits_left -= bits;
        }
        hone_tensor x = hone_dense(NULL, hone_draw(&seed, 0, 1) ? HONE_F32 : HONE_F16, 3, shape);
        if (turn % 4 == 0)
            x = hone_transpose(&x, 1, 2);
        for (int op = 0; op < COUNT_OF(operators); op++)
            choose(&devices[_i], operators[op], &x, (int)hone_draw(&seed, 0, 2));
    }
}
END_TEST

/* Adds the value to a set, and returns the set's new size. */
static int add_to_set(uint64_t *set, int count, uint64_t value)
{
    for (int i = 0; i < count; i++) {
        if (set[i] == value)
            return count;
    }
    set[count] = value;
    return count + 1;
}

START_TEST(lengths_up_to_4096_make_few_keys_and_no_more_builds)
{
    enum { LONGEST = 4096, MOST_KEYS = 64, LINES = 64 };
    static uint64_t keys[LONGEST];
    static uint64_t builds[LONGEST];
    for (int form = 0; form < 4; form++) {
        int axis = form / 2;
        int key_count = 0;
        int build_count = 0;
        for (int64_t length = 1; length <= LONGEST; length++) {
            hone_tensor x = hone_dense(NULL, form % 2 ? HONE_F16 : HONE_F32, 2,
                                       (int64_t[]){axis ? LINES : length, axis ? length : LINES});
            choice chosen = choose(&devices[_i], "softmax", &x, axis);
            key_count = add_to_set(keys, key_count, chosen.key);
            build_count = add_to_set(builds, build_count, chosen.build);
        }
        ck_assert_int_le(key_count, MOST_KEYS);
        ck_assert_int_le(build_count, key_count);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("defaults");
    TCase *defaults = test_case(suite, "defaults");
    tcase_add_loop_test(defaults, a_fast_variant_takes_every_shape, 0, COUNT_OF(devices));
    tcase_add_loop_test(defaults, lengths_up_to_4096_make_few_keys_and_no_more_builds, 0,
                        COUNT_OF(devices));
    return suite;
}
