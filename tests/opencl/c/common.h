// What the test programs share: a device, three kernels and a number that they work on.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define REPEAT(times) for (int turn = 0; turn < (times); turn++)
#define CHECK(call) check(call, #call)
#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))
// Calls a function whose last parameter receives its error.
#define MAKE(function, ...) ({ \
    cl_int error; \
    __auto_type made = function(__VA_ARGS__, &error); \
    check(error, #function); \
    made; \
})
// Drivers let go of objects on threads of their own, some time after the work is done.
#define AWAIT(condition) for (int waited = 0; !(condition); waited++, usleep(1000)) \
    if (waited == 30000) fail("never true: " #condition, 0)
// Makes a `main` that runs the function which its first argument names.
#define SCENARIOS(...) int main(int count, char **words) { \
    void (*functions[])(void) = {__VA_ARGS__}; \
    char names[] = #__VA_ARGS__, *name = strtok(names, ", "); \
    int index = 0; \
    while (strcmp(name, words[1])) name = strtok(0, ", "), index++; \
    functions[index](); \
    return 0; \
}

// Only `add` gives the same result in any order.
static const char *source =
    "kernel void add(global uint *cell) { atomic_inc(cell); }\n"
    "kernel void fold(global uint *cell) { *cell = *cell * 31 + 7; }\n"
    "kernel void spin(global uint *cell) {\n"
    "    uint x = get_global_id(0) + 1;\n"
    "    for (int i = 0; i < 50000; i++) x = x * x + 3;\n"
    "    atomic_add(cell, x);\n"
    "}\n";

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel add, fold, spin;
static cl_mem cell;

static inline void fail(const char *what, int error) {
    fprintf(stderr, "%s (%d)\n", what, error);
    exit(1);
}

// The harness skips a test whose bare run ends with this status.
static inline void need(int present, const char *what) {
    if (present) return;
    fprintf(stderr, "this OpenCL platform lacks %s\n", what);
    exit(77);
}

static inline void check(cl_int error, const char *what) {
    // OpenCL 3.0 answers so for an optional feature.
    need(error != CL_INVALID_OPERATION, what);
    if (error) fail(what, error);
}

static inline int device_has(cl_device_info name, cl_ulong bits) {
    cl_ulong value = 0;
    return !clGetDeviceInfo(device, name, sizeof value, &value, 0) && (value & bits) == bits;
}

static inline cl_command_queue new_queue(cl_command_queue_properties properties) {
    need(device_has(CL_DEVICE_QUEUE_PROPERTIES, properties), "this kind of queue");
    return MAKE(clCreateCommandQueue, context, device, properties);
}

static inline cl_kernel on_cell(cl_kernel kernel) {
    CHECK(clSetKernelArg(kernel, 0, sizeof cell, &cell));
    return kernel;
}

static inline cl_kernel new_kernel(const char *name) {
    return on_cell(MAKE(clCreateKernel, program, name));
}

static inline void start_with(cl_command_queue_properties properties) {
    need(!clGetPlatformIDs(1, &platform, 0), "a driver");
    need(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0), "a device");
    context = MAKE(clCreateContext, 0, 1, &device, 0, 0);
    queue = new_queue(properties);
    program = MAKE(clCreateProgramWithSource, context, 1, &source, 0);
    CHECK(clBuildProgram(program, 0, 0, 0, 0, 0));
    cell = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(cl_uint), &(cl_uint){0});
    add = new_kernel("add"), fold = new_kernel("fold"), spin = new_kernel("spin");
}

static inline void start(void) { start_with(0); }

// One work-item. `after` and `event` may be null.
static inline void launch_on(cl_command_queue on, cl_kernel kernel, cl_event after,
                             cl_event *event) {
    size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(on, kernel, 1, 0, &one, &one, !!after, after ? &after : 0, event));
}

static inline void launch(cl_kernel kernel, int times) {
    REPEAT(times) launch_on(queue, kernel, 0, 0);
}

static inline cl_int status_of(cl_event event) {
    cl_int status;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, 0));
    return status;
}

// Prints what the kernels computed, with one clEnqueueReadBuffer.
static inline void finish(void) {
    cl_uint result;
    CHECK(clFinish(queue));
    CHECK(clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, sizeof result, &result, 0, 0, 0));
    SHOW(result);
}

static inline void release_all(void) {
    CHECK(clReleaseKernel(add) | clReleaseKernel(fold) | clReleaseKernel(spin));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseMemObject(cell));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
}

static inline void note_end(cl_context ended, void *flag) { *(atomic_int *)flag = 1; }

// Events and queues keep their context alive, so this fails if a single one has leaked.
static inline void release_all_and_see_the_context_end(void) {
    static atomic_int ended;
    ended = 0;
    CHECK(clSetContextDestructorCallback(context, note_end, &ended));
    release_all();
    AWAIT(ended);
}
