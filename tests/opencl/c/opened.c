// Opens each loader that its arguments name, and launches 100 kernels through it. Other arguments:
//   close   closes the last loader
//   share   launches 10 more on the last loader's queue, through the first loader
//   global  opens later loaders with RTLD_GLOBAL
static void *loader;
static int scope = RTLD_LOCAL;

#define FIND(name) ((__typeof__(name) *)dlsym(loader, #name))

static void launch_through_loader(int times) {
    size_t one = 1;
    cl_uint result;
    REPEAT(times) CHECK(FIND(clEnqueueNDRangeKernel)(queue, fold, 1, 0, &one, &one, 0, 0, 0));
    CHECK(FIND(clEnqueueReadBuffer)(queue, cell, CL_TRUE, 0, sizeof result, &result, 0, 0, 0));
    SHOW(result);
    cl_command_queue_properties flags;
    CHECK(FIND(clGetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, 0));
    SHOW(flags);
}

static void open_loader(const char *path) {
    loader = dlopen(path, RTLD_NOW | scope);
    if (!loader) fail(dlerror(), 0);
    need(!FIND(clGetPlatformIDs)(1, &platform, 0), "a driver");
    need(!FIND(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0), "a device");
    context = MAKE(FIND(clCreateContext), 0, 1, &device, 0, 0);
    queue = MAKE(FIND(clCreateCommandQueue), context, device, 0);
    program = MAKE(FIND(clCreateProgramWithSource), context, 1, &source, 0);
    CHECK(FIND(clBuildProgram)(program, 0, 0, 0, 0, 0));
    cl_uint zero = 0;
    cell = MAKE(FIND(clCreateBuffer), context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero);
    fold = MAKE(FIND(clCreateKernel), program, "fold");
    CHECK(FIND(clSetKernelArg)(fold, 0, sizeof cell, &cell));
}

int main(int count, char **words) {
    void *first = 0;
    // A program may look for OpenCL in this way, and must not find it.
    SHOW(!!dlsym(RTLD_DEFAULT, "clEnqueueNDRangeKernel"));
    while (*++words) {
        if (!strcmp(*words, "close")) {
            CHECK(dlclose(loader));
            // The profiler goes on reading events, and must not do so through what is unmapped.
            usleep(150000);
        } else if (!strcmp(*words, "share")) {
            loader = first;
            launch_through_loader(10);
        } else if (!strcmp(*words, "global")) {
            scope = RTLD_GLOBAL;
        } else {
            open_loader(*words);
            launch_through_loader(100);
            if (!first) first = loader;
        }
    }
    return 0;
}
