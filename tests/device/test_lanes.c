/* cl/lib's sub-groups, teams and counters, on each path that the device under test allows. */
#include "support/personas.h"

#include <stdio.h>
#include <string.h>

extern const char hn_cl_tests_lanes[];

enum { RESULTS = 9, ITEMS = 4096, GROUP = 64 };
typedef enum path { PTX, EXTENSIONS, EMULATED, NO_SUBGROUPS, PATHS } path;

static int32_t values[ITEMS];
static int32_t results[ITEMS][RESULTS];

static path path_of(const hn_device *device)
{
    if (device->info.nvidia_sm || device->is_emulated)
        return device->is_emulated ? EMULATED : PTX;
    return device->info.subgroup_size ? EXTENSIONS : NO_SUBGROUPS;
}

/* NULL, and a skip, if no pose takes the path. */
static const hn_device *device_for(path wanted)
{
    static const char *const reasons[] = {"the device has no PTX",
                                          "the device has no sub-group extensions",
                                          "a GPU does not pose as NVIDIA", "no pose lacks them"};
    for (int position = 0; test_persona(position); position++)
        if (path_of(&test_persona(position)->device) == wanted)
            return &test_persona(position)->device;
    test_skip(reasons[wanted]);
    return NULL;
}

static cl_kernel build(const hn_device *device, const char *name)
{
    char options[256];
    snprintf(
        options, sizeof options,
        "-w -DRESULTS=%d -DHONE_NVIDIA_SM=%d -DHONE_SUBGROUP_SIZE=%d -DHONE_ORDERED_GROUPS=%d %s",
        RESULTS, device->info.nvidia_sm, device->info.subgroup_size, device->info.ordered_groups,
        device->is_emulated ? "-DHONE_EMULATED" : "");
    cl_program program = clCreateProgramWithSource(device->context, 1,
                                                   (const char *[]){hn_cl_tests_lanes}, NULL, NULL);
    static char log[1 << 14];
    const cl_int built = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    ck_assert_msg(built == CL_SUCCESS, "%s", log);
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    ck_assert_ptr_nonnull(kernel);
    clReleaseProgram(program);
    return kernel;
}

static cl_mem buffer_of(void *memory, size_t bytes)
{
    cl_mem buffer =
        clCreateBuffer(test_opencl()->context, CL_MEM_COPY_HOST_PTR, bytes, memory, NULL);
    ck_assert_ptr_nonnull(buffer);
    return buffer;
}

/* `results` goes to the device, and comes back. */
static void run(cl_kernel kernel, size_t items, size_t group, cl_int argument)
{
    uint64_t seed = 1;
    for (int item = 0; item < ITEMS; item++)
        values[item] = (int32_t)hone_draw(&seed, 0, 99);
    cl_command_queue queue = test_opencl()->queue;
    cl_mem in = buffer_of(values, sizeof values);
    cl_mem out = buffer_of(results, sizeof results);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &in);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &out);
    clSetKernelArg(kernel, 2, sizeof argument, &argument);
    ck_assert_int_eq(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL),
                     CL_SUCCESS);
    ck_assert_int_eq(
        clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof results, results, 0, NULL, NULL),
        CL_SUCCESS);
    clReleaseMemObject(in);
    clReleaseMemObject(out);
}

static void check_row(int item, const int32_t *expected, int count)
{
    for (int at = 0; at < count; at++)
        if (results[item][at] != expected[at])
            ck_abort_msg("result %d of work-item %d is %d, and should be %d", at, item,
                         results[item][at], expected[at]);
}

static void check_lane(int item, int size, bool has_shuffles)
{
    const int lane = item % size;
    const int32_t *own = values + item - lane;
    const int spacing = size >= 8 ? size / 8 : 1;
    uint64_t ballot = 0;
    int32_t sum = 0;
    int32_t spaced_sum = 0;
    for (int other = 0; other < size; other++) {
        ballot |= (uint64_t)(own[other] % 2) << other;
        sum += own[other];
        spaced_sum += ((other ^ lane) & ~(3 * spacing)) == 0 ? own[other] : 0;
    }
    const int32_t expected[] = {lane,
                                own[own[lane] % size],
                                own[lane ^ (5 % size)],
                                (int32_t)ballot,
                                sum,
                                item < (has_shuffles ? size : GROUP),
                                0,
                                spaced_sum,
                                (int32_t)(ballot >> 32)};
    check_row(item, expected, COUNT_OF(expected));
}

START_TEST(lanes_shuffle_vote_and_add)
{
    const hn_device *device = device_for(_i);
    if (!device)
        return;
    cl_kernel kernel = build(device, "shuffle_and_vote");
    run(kernel, (size_t)2 * GROUP, GROUP, 0);
    for (int item = 0; item < 2 * GROUP; item++)
        check_lane(item, _i == NO_SUBGROUPS ? 1 : device->info.subgroup_size, _i <= EXTENSIONS);
    clReleaseKernel(kernel);
}
END_TEST

static void check_team(int first, int team)
{
    int32_t sum = 0;
    int32_t place = first;
    for (int member = first; member < first + team; member++) {
        sum += values[member];
        place = values[member] > values[place] ? member : place;
    }
    const int32_t expected[] = {sum, values[place], first <= 1 && 1 < first + team, place};
    for (int member = first; member < first + team; member++)
        check_row(member, expected, COUNT_OF(expected));
}

/* With 16 lanes, 512 work-items are more sub-groups than one of them can merge at once. */
START_TEST(teams_of_every_size_reduce_floats_and_structs)
{
    const hn_device *device = device_for(_i);
    if (!device)
        return;
    size_t group = 0;
    cl_kernel kernel = build(device, "reduce_teams");
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof group, &group,
                             NULL);
    group = group >= 512 ? 512 : group >= 256 ? 256 : GROUP;
    for (int team = 1; team <= (int)group; team *= 2) {
        run(kernel, 2 * group, group, team);
        for (int first = 0; first < 2 * (int)group; first += team)
            check_team(first, team);
    }
    clReleaseKernel(kernel);
}
END_TEST

/* The counter is carried from one launch to the next, and the number of groups changes. */
START_TEST(one_group_is_last_sees_all_writes_and_clears_the_counter)
{
    static const int groups[] = {ITEMS / GROUP, 1, 3, ITEMS / GROUP};
    const hn_device *device = device_for(_i ? EMULATED : PTX);
    if (!device)
        return;
    if (!device->info.ordered_groups) {
        test_skip("the device cannot order its groups");
        return;
    }
    cl_kernel kernel = build(device, "merge_in_last_group");
    memset(results, 0, sizeof results);
    int32_t sum = 0;
    for (int round = 0; round < COUNT_OF(groups); round++) {
        run(kernel, (size_t)groups[round] * GROUP, GROUP, round);
        for (int item = 0; item < groups[round] * GROUP; item++)
            sum += values[item] + round;
        check_row(0, (int32_t[]){0, round + 1, sum}, 3);
    }
    clReleaseKernel(kernel);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lanes");
    TCase *tests = test_case(suite, "paths");
    tcase_add_loop_test(tests, lanes_shuffle_vote_and_add, 0, PATHS);
    tcase_add_loop_test(tests, teams_of_every_size_reduce_floats_and_structs, 0, PATHS);
    tcase_add_loop_test(tests, one_group_is_last_sees_all_writes_and_clears_the_counter, 0, 2);
    return suite;
}
