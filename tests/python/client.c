/* client MANIFEST OPERATOR: prints the knobs that the cache serves for a saxpy, with no tuning. */
#include <hone/extend.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const hone_tensor vector = hone_dense(NULL, HONE_F32, 1, (int64_t[]){4096}), other = vector;
    const hone_tensor *operands[] = {&vector, &other};
    const hone_attr attrs[] = {hone_int("n", 4096), hone_real("a", 5)};
    const hone_call call = hone_make_call(argv[2], operands, 2, attrs, 2);
    const hone_options options = {.size = sizeof options, .mode = HONE_MODE_STRICT};

    cl_device_id device;
    hone_runtime *runtime;
    hone_plan *plan;
    if (hone_find_device(NULL, &device) != HONE_OK ||
        hone_create(clCreateContext(NULL, 1, &device, NULL, NULL, NULL), device, &options,
                    &runtime) != HONE_OK ||
        hone_load_manifest(runtime, argv[1]) != HONE_OK ||
        hone_plan_create(runtime, &call, NULL, &plan) != HONE_OK) {
        (void)fprintf(stderr, "%s\n", hone_last_error());
        return 1;
    }
    puts(hone_plan_get_info(plan)->knobs);
    hone_plan_destroy(plan);
    hone_destroy(runtime);
    return 0;
}
