/*
 * Stands in for libOpenCL.so.1, with what PoCL cannot show: several platforms, a GPU, a name with
 * control characters, and drivers that fail. It takes its constants from Khronos's header.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>

struct _cl_device_id {
    const char *name;
    cl_device_type type;
    cl_uint units; /* 0 for a device that does not answer */
    size_t work_group;
    cl_ulong cache, local;
};

struct _cl_platform_id {
    const char *name;
    cl_int error;
    cl_uint count;
    struct _cl_device_id devices[3];
};

static struct _cl_platform_id all[] = {
    {"Empty", .error = CL_DEVICE_NOT_FOUND},
    {"Broken", .error = CL_OUT_OF_HOST_MEMORY},
    {"Working", .count = 3,
     .devices = {{"Big\x1b[2J \xff", CL_DEVICE_TYPE_GPU, 512, 1024, 16 << 20, 128 << 10},
                 {.name = "Unplugged"},
                 {"Cacheless", CL_DEVICE_TYPE_ACCELERATOR, 4, 16, 0, 0}}},
};

static cl_int answer(const void *value, size_t size, size_t room, void *to, size_t *needed) {
    if (to && room < size)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, size);
    if (needed)
        *needed = size;
    return CL_SUCCESS;
}

#define ANSWER(field) answer(&(field), sizeof(field), room, to, needed)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, to, needed)

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    for (cl_uint i = 0; i < room; i++)
        platforms[i] = &all[i];
    if (count)
        *count = sizeof all / sizeof *all;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t room, void *to,
                         size_t *needed) {
    return what == CL_PLATFORM_NAME ? ANSWER_TEXT(platform->name) : CL_INVALID_VALUE;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type types, cl_uint room,
                      cl_device_id *devices, cl_uint *count) {
    for (cl_uint i = 0; i < room; i++)
        devices[i] = &platform->devices[i];
    if (count)
        *count = platform->count;
    return types == CL_DEVICE_TYPE_ALL ? platform->error : CL_INVALID_DEVICE_TYPE;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *to,
                       size_t *needed) {
    switch (what) {
    case CL_DEVICE_NAME:
        return ANSWER_TEXT(device->name);
    case CL_DEVICE_TYPE:
        return ANSWER(device->type);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return device->units ? ANSWER(device->units) : CL_INVALID_DEVICE;
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(device->work_group);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
        return ANSWER(device->cache);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(device->local);
    default:
        return CL_INVALID_VALUE;
    }
}
