// A layer that counts the commands which succeed, and prints the counts when the program ends.
#include <CL/cl_layer.h>

static cl_icd_dispatch next, ours;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
enum { NAME_SIZE = 256 };
static struct { char name[NAME_SIZE]; long count; } rows[256];

static void tally(const char *name) {
    pthread_mutex_lock(&lock);
    size_t row = 0;
    while (rows[row].count && strcmp(rows[row].name, name)) row++;
    if (!rows[row].count++) snprintf(rows[row].name, NAME_SIZE, "%s", name);
    pthread_mutex_unlock(&lock);
}

__attribute__((destructor)) static void testify(void) {
    for (size_t row = 0; rows[row].count; row++) {
        printf("witness %s %ld\n", rows[row].name, rows[row].count);
    }
}

// Every parameter is an integer or a pointer, and no command has over 14, so one shape fits all.
typedef uintptr_t Word;
#define PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, \
    Word k, Word l, Word m, Word n
#define FORWARD(Result, name) \
    ((Result (*)(PARAMETERS))(void *)next.name)(a, b, c, d, e, f, g, h, i, j, k, l, m, n)

#define KERNELS(X) X(clEnqueueNDRangeKernel) X(clEnqueueTask)
#define MAPS(X) X(clEnqueueMapBuffer) X(clEnqueueMapImage)
#define OTHERS(X) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clEnqueueCopyBuffer) \
    X(clEnqueueReadBufferRect) X(clEnqueueWriteBufferRect) X(clEnqueueCopyBufferRect) \
    X(clEnqueueReadImage) X(clEnqueueWriteImage) X(clEnqueueCopyImage) X(clEnqueueFillImage) \
    X(clEnqueueCopyImageToBuffer) X(clEnqueueCopyBufferToImage) X(clEnqueueFillBuffer) \
    X(clEnqueueMigrateMemObjects) X(clEnqueueUnmapMemObject) X(clEnqueueNativeKernel) \
    X(clEnqueueSVMMemcpy) X(clEnqueueSVMMemFill) X(clEnqueueSVMMap) X(clEnqueueSVMUnmap) \
    X(clEnqueueSVMMigrateMem)

#define KERNEL(name) static cl_int watch_##name(PARAMETERS) { \
    char kernel[NAME_SIZE]; \
    cl_int error = FORWARD(cl_int, name); \
    if (error) return error; \
    CHECK(next.clGetKernelInfo((cl_kernel)b, CL_KERNEL_FUNCTION_NAME, sizeof kernel, kernel, 0)); \
    tally(kernel); \
    return CL_SUCCESS; \
}
#define MAP(name) static void *watch_##name(PARAMETERS) { \
    void *mapped = FORWARD(void *, name); \
    if (mapped) tally(#name); \
    return mapped; \
}
#define OTHER(name) static cl_int watch_##name(PARAMETERS) { \
    cl_int error = FORWARD(cl_int, name); \
    if (!error) tally(#name); \
    return error; \
}
KERNELS(KERNEL) MAPS(MAP) OTHERS(OTHER)

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION || (value && room < sizeof version)) return CL_INVALID_VALUE;
    if (value) memcpy(value, &version, sizeof version);
    if (size) *size = sizeof version;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *our_count,
                   const cl_icd_dispatch **table) {
    size_t known = sizeof next / sizeof(void *);
    *our_count = count < known ? count : known;
    memcpy(&next, target, *our_count * sizeof(void *));
    ours = next;
#define INSTALL(name) ours.name = (void *)watch_##name;
    KERNELS(INSTALL) MAPS(INSTALL) OTHERS(INSTALL)
    *table = &ours;
    return CL_SUCCESS;
}

// The loader in pyopencl's wheel ignores a layer without this.
cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *our_count,
                                 const cl_icd_dispatch **table, const cl_properties *properties) {
    return clInitLayer(count, target, our_count, table);
}
