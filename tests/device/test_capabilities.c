/* Capabilities, as found from the answers of made-up drivers. */
#include "device/capabilities.h"
#include "problem/recipe.h"
#include "support/main.h"

#include <CL/cl_ext.h>
#include <string.h>

#define SHUFFLES "cl_khr_subgroup_shuffle cl_intel_required_subgroup_size"

typedef struct driver {
    const char *extensions;
    const char *profile;      /* or the full one */
    size_t subgroup_sizes[3]; /* with none, the query fails */
    cl_uint major, minor, wavefront;
    cl_bool images, watchdog;
} driver;

static cl_int answer(const void *value, size_t bytes, void *to, size_t room, size_t *needed)
{
    if (to && room < bytes)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, bytes);
    if (needed)
        *needed = bytes;
    return CL_SUCCESS;
}

/* It stands in for the real one in this program, where a device is a `driver`. */
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    const driver *of = (const driver *)device;
    const char *profile = of->profile ? of->profile : "FULL_PROFILE";
    const struct {
        cl_device_info name;
        const void *value;
        size_t bytes;
    } known[] = {
        {CL_DEVICE_EXTENSIONS, of->extensions, strlen(of->extensions) + 1},
        {CL_DEVICE_PROFILE, profile, strlen(profile) + 1},
        {CL_DEVICE_IMAGE_SUPPORT, &of->images, sizeof(cl_bool)},
        {CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, &of->watchdog, sizeof(cl_bool)},
        {CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &of->major, sizeof(cl_uint)},
        {CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, &of->minor, sizeof(cl_uint)},
        {CL_DEVICE_WAVEFRONT_WIDTH_AMD, &of->wavefront, sizeof(cl_uint)},
        {of->subgroup_sizes[0] ? CL_DEVICE_SUB_GROUP_SIZES_INTEL : 0, of->subgroup_sizes,
         sizeof of->subgroup_sizes},
    };
    for (int at = 0; at < COUNT_OF(known); at++)
        if (known[at].name == param_name)
            return answer(known[at].value, known[at].bytes, param_value, param_value_size,
                          param_value_size_ret);
    return CL_INVALID_VALUE;
}

static hone_device_info find(hone_device_kind kind, driver posed)
{
    hone_device_info info = {.name = "Card", .kind = kind};
    assert_ok(hn_find_capabilities((cl_device_id)&posed, &info));
    return info;
}

static const struct {
    cl_uint sm;
    hone_matrix_unit unit;
    bool ordered_groups;
} cards[] = {{61, HONE_MATRIX_NONE, false},  {70, HONE_MATRIX_NONE, true},
             {75, HONE_MATRIX_TURING, true}, {80, HONE_MATRIX_MMA, true},
             {90, HONE_MATRIX_WGMMA, true},  {120, HONE_MATRIX_MMA, true}};

START_TEST(an_nvidia_card_has_what_its_compute_capability_allows)
{
    hone_device_info info =
        find(HONE_DEVICE_GPU, (driver){"cl_nv_device_attribute_query", .major = cards[_i].sm / 10,
                                       .minor = cards[_i].sm % 10, .watchdog = _i % 2});
    ck_assert_int_eq(info.nvidia_sm, cards[_i].sm);
    ck_assert_int_eq(info.subgroup_size, 32);
    ck_assert_int_eq(info.matrix_unit, cards[_i].unit);
    ck_assert_int_eq(info.ordered_groups, cards[_i].ordered_groups);
    ck_assert_int_eq(info.watchdog, _i % 2);

    hn_set_nvidia_capabilities(&info, 0);
    ck_assert(!info.nvidia_sm && !info.subgroup_size && !info.matrix_unit && !info.ordered_groups);
}
END_TEST

static const struct {
    hone_device_kind kind;
    driver posed;
    int32_t size;
} subgroups[] = {
    {HONE_DEVICE_GPU, {SHUFFLES, .subgroup_sizes = {8, 16, 32}}, 16},
    {HONE_DEVICE_GPU, {SHUFFLES, .subgroup_sizes = {32, 64}}, 32},
    {HONE_DEVICE_GPU, {SHUFFLES, .subgroup_sizes = {64}}, 64},
    {HONE_DEVICE_GPU, {SHUFFLES, .subgroup_sizes = {4, 8}}, 8},
    {HONE_DEVICE_GPU, {SHUFFLES, .subgroup_sizes = {24, 128}}, 0},
    {HONE_DEVICE_GPU, {.extensions = SHUFFLES}, 0},
    {HONE_DEVICE_CPU, {SHUFFLES, .subgroup_sizes = {16}}, 0},
    {HONE_DEVICE_GPU, {"cl_khr_subgroups cl_khr_subgroup_shuffle", .subgroup_sizes = {16}}, 0},
    {HONE_DEVICE_GPU,
     {"cl_khr_subgroup_shuffle_relative cl_intel_required_subgroup_size", .subgroup_sizes = {16}},
     0},
};

START_TEST(only_a_size_that_kernels_can_require_is_reported)
{
    const hone_device_info info = find(subgroups[_i].kind, subgroups[_i].posed);
    ck_assert_int_eq(info.subgroup_size, subgroups[_i].size);
    ck_assert(!info.nvidia_sm && !info.matrix_unit && !info.ordered_groups);
}
END_TEST

START_TEST(dpas_takes_the_smallest_size_of_sub_group)
{
    const driver posed = {SHUFFLES " cl_intel_subgroup_matrix_multiply_accumulate",
                          .subgroup_sizes = {32, 16, _i ? 8 : 0}};
    const hone_device_info info = find(HONE_DEVICE_GPU, posed);
    ck_assert_int_eq(info.matrix_unit, _i ? HONE_MATRIX_DPAS_8 : HONE_MATRIX_DPAS_16);
    ck_assert_int_eq(info.subgroup_size, 16);
}
END_TEST

static const struct {
    const char *chip, *version;
    cl_uint wavefront;
    int32_t subgroup_size;
    bool has_dot_products;
    hone_matrix_unit unit;
} radeons[] = {
    {"gfx900:xnack-", "3590.0 (HSA1.1,LC)", 64, 64, false, HONE_MATRIX_NONE},
    {"gfx90a:sramecc+:xnack-", "3590.0 (HSA1.1,LC)", 64, 64, true, HONE_MATRIX_MFMA},
    {"gfx1030", "3516.0 (PAL,LC)", 32, 32, true, HONE_MATRIX_NONE},
    {"gfx1100", "3516.0 (PAL,LC)", 32, 32, true, HONE_MATRIX_WMMA_11},
    {"gfx1201", "3635.0 (HSA1.1,LC)", 32, 32, true, HONE_MATRIX_WMMA_12},
    {"gfx1100", "3516.0 (PAL,LC)", 64, 0, false, HONE_MATRIX_NONE},
    {"gfx906", "3444.0 (PAL,HSAIL)", 64, 0, false, HONE_MATRIX_NONE},
    {"gfx1300", "4000.0 (HSA1.1,LC)", 32, 0, false, HONE_MATRIX_NONE},
};

START_TEST(an_amd_chip_has_what_its_family_and_its_compiler_allow)
{
    driver posed = {"cl_amd_device_attribute_query", .wavefront = radeons[_i].wavefront};
    hone_device_info info = {
        .architecture = radeons[_i].chip, .driver = radeons[_i].version, .kind = HONE_DEVICE_GPU};
    assert_ok(hn_find_capabilities((cl_device_id)&posed, &info));
    ck_assert_int_eq(info.subgroup_size, radeons[_i].subgroup_size);
    ck_assert_int_eq(info.integer_dot_product, radeons[_i].has_dot_products);
    ck_assert_int_eq(info.matrix_unit, radeons[_i].unit);
}
END_TEST

START_TEST(half_arithmetic_dot_products_and_images_are_found_one_by_one)
{
    static const driver posed[] = {{.extensions = "cl_khr_fp64 cl_khr_fp16 "},
                                   {.extensions = "cl_khr_integer_dot_product"},
                                   {"", .images = CL_TRUE}};
    const hone_device_info info = find(HONE_DEVICE_GPU, posed[_i]);
    ck_assert_int_eq(info.half_arithmetic, _i == 0);
    ck_assert_int_eq(info.integer_dot_product, _i == 1);
    ck_assert_int_eq(info.images, _i == 2);
}
END_TEST

START_TEST(an_embedded_device_needs_long)
{
    driver posed = {"cl_khr_fp16", .profile = "EMBEDDED_PROFILE"};
    hone_device_info info = {.name = "Card", .kind = HONE_DEVICE_GPU};
    assert_fails(hn_find_capabilities((cl_device_id)&posed, &info), HONE_ERROR_ARGUMENT,
                 "Card has the embedded profile without cles_khr_int64");
    posed.extensions = "cles_khr_int64";
    assert_ok(hn_find_capabilities((cl_device_id)&posed, &info));
}
END_TEST

START_TEST(nvidias_compiler_is_left_some_local_memory)
{
    hone_device_info info = {.local_bytes = 48 << 10, .declared_local_bytes = 48 << 10};
    hn_set_nvidia_capabilities(&info, 86);
    ck_assert_int_le(info.declared_local_bytes + 4, info.local_bytes);
}
END_TEST

START_TEST(a_gpu_takes_under_2_to_the_32_work_items_in_a_dimension)
{
    const hone_device_info gpu = {.kind = HONE_DEVICE_GPU, .max_group = 256, .max_items = {256}};
    hone_recipe recipe = {.device = &gpu};
    hone_launch_1d(&recipe, "any", (INT64_C(1) << 32) - 256, 256);
    ck_assert_ptr_null(recipe.refusal);
    hone_launch_1d(&recipe, "any", (INT64_C(1) << 32) - 255, 256);
    ck_assert_ptr_nonnull(strstr(recipe.refusal, "2^32"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("capabilities");
    TCase *tests = test_case(suite, "drivers");
    tcase_add_loop_test(tests, an_nvidia_card_has_what_its_compute_capability_allows, 0,
                        COUNT_OF(cards));
    tcase_add_loop_test(tests, only_a_size_that_kernels_can_require_is_reported, 0,
                        COUNT_OF(subgroups));
    tcase_add_loop_test(tests, half_arithmetic_dot_products_and_images_are_found_one_by_one, 0, 3);
    tcase_add_loop_test(tests, dpas_takes_the_smallest_size_of_sub_group, 0, 2);
    tcase_add_loop_test(tests, an_amd_chip_has_what_its_family_and_its_compiler_allow, 0,
                        COUNT_OF(radeons));
    tcase_add_test(tests, an_embedded_device_needs_long);
    tcase_add_test(tests, nvidias_compiler_is_left_some_local_memory);
    tcase_add_test(tests, a_gpu_takes_under_2_to_the_32_work_items_in_a_dimension);
    return suite;
}
