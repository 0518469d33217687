// Prints, as JSON, whether Hone's device is a CPU, and the GEMM parameters that CLBlast uses on it.
#include <hone/hone.h>

#include <clblast.h>
#include <cstdio>

int main()
{
    cl_device_id device;
    cl_device_type type;
    std::unordered_map<std::string, size_t> parameters;
    if (hone_find_device(nullptr, &device) != HONE_OK ||
        clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, nullptr) != CL_SUCCESS ||
        clblast::RetrieveParameters(device, "Xgemm", clblast::Precision::kSingle, parameters) !=
            clblast::StatusCode::kSuccess)
        return 1;
    std::printf("{\"is_cpu\": %d, \"xgemm\": {\"PRECISION\": 32", (type & CL_DEVICE_TYPE_CPU) != 0);
    for (const auto &parameter : parameters)
        std::printf(", \"%s\": %zu", parameter.first.c_str(), parameter.second);
    std::puts("}}");
}
