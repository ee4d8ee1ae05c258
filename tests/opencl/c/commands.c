// Every kind of command. No two transfers have the same size.
enum { SIZE = 4096 };
static unsigned char host[SIZE];

static void start_with_data(void) {
    start();
    REPEAT(SIZE) host[turn] = turn * 7 + turn / 256;
}

static cl_mem new_buffer(void) {
    return MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, SIZE, host);
}

static unsigned checksum(const unsigned char *bytes, int length) {
    unsigned sum = 0;
    REPEAT(length) sum = sum * 31 + bytes[turn];
    return sum;
}

static void kernels(void) {
    start();
    size_t line[] = {4096}, plane[] = {16, 8}, group[] = {4, 2, 1}, box[] = {4, 2, 3};
    REPEAT(5) CHECK(clEnqueueNDRangeKernel(queue, add, 1, 0, line, 0, 0, 0, 0));
    REPEAT(4) CHECK(clEnqueueNDRangeKernel(queue, add, 2, 0, plane, group, 0, 0, 0));
    REPEAT(3) CHECK(clEnqueueNDRangeKernel(queue, add, 3, group, box, group, 0, 0, 0));
    REPEAT(2) CHECK(clEnqueueTask(queue, fold, 0, 0, 0));
    finish();
}

// As a program that works through a shrinking list does.
static void sizes(void) {
    start();
    for (size_t size = 1000; size; size--) {
        CHECK(clEnqueueNDRangeKernel(queue, add, 1, 0, &size, 0, 0, 0, 0));
    }
    finish();
}

static void increment(void *argument) { ++**(int **)argument; }

static void native(void) {
    start();
    need(device_has(CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_NATIVE_KERNEL), "native kernels");
    int calls = 0, *where = &calls;
    REPEAT(3) {
        CHECK(clEnqueueNativeKernel(queue, increment, &where, sizeof where, 0, 0, 0, 0, 0, 0));
    }
    CHECK(clFinish(queue));
    SHOW(calls);
}

static void buffers(void) {
    start_with_data();
    cl_mem a = new_buffer(), b = new_buffer();
    size_t zero[3] = {0}, at[] = {8, 1, 0};
    REPEAT(2) {
        CHECK(clEnqueueWriteBuffer(queue, a, turn, 16, 1000, host + 1, 0, 0, 0));
        CHECK(clEnqueueFillBuffer(queue, a, &(cl_uint){0xabcdef}, 4, 512, 400, 0, 0, 0));
        CHECK(clEnqueueWriteBufferRect(
            queue, a, turn, at, zero, (size_t[]){10, 3, 2}, 64, 512, 32, 256, host, 0, 0, 0));
        CHECK(clEnqueueMigrateMemObjects(queue, 2, (cl_mem[]){a, b}, 0, 0, 0, 0));
        CHECK(clEnqueueCopyBuffer(queue, a, b, 0, 100, 2000, 0, 0, 0));
        CHECK(clEnqueueCopyBufferRect(
            queue, a, b, at, zero, (size_t[]){20, 4, 2}, 64, 512, 32, 256, 0, 0, 0));
        unsigned char *mapped =
            MAKE(clEnqueueMapBuffer, queue, b, CL_TRUE, CL_MAP_READ, 0, SIZE, 0, 0, 0);
        SHOW(checksum(mapped, SIZE));
        CHECK(clEnqueueUnmapMemObject(queue, b, mapped, 0, 0, 0));
        CHECK(clEnqueueReadBuffer(queue, b, turn, 8, 3000, host, 0, 0, 0));
        CHECK(clEnqueueReadBufferRect(
            queue, b, turn, at, zero, (size_t[]){30, 5, 2}, 64, 512, 32, 256, host, 0, 0, 0));
        CHECK(clFinish(queue));
        SHOW(checksum(host, SIZE));
    }
}

static cl_mem new_image(cl_channel_type type) {
    cl_image_format format = {CL_RGBA, type};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    return MAKE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &shape, host);
}

// A pixel has 4 bytes in the first round and 16 in the second.
static void images(void) {
    start_with_data();
    need(device_has(CL_DEVICE_IMAGE_SUPPORT, CL_TRUE), "images");
    cl_channel_type types[] = {CL_UNSIGNED_INT8, CL_UNSIGNED_INT32};
    size_t zero[3] = {0}, at[] = {1, 2, 0}, pitch;
    cl_uint colour[] = {1, 2, 3, 4};
    cl_mem buffer = new_buffer();
    REPEAT(2) {
        cl_mem a = new_image(types[turn]), b = new_image(types[turn]);
        CHECK(clEnqueueWriteImage(queue, a, turn, at, (size_t[]){2, 3, 1}, 0, 0, host, 0, 0, 0));
        CHECK(clEnqueueFillImage(queue, a, colour, zero, (size_t[]){3, 3, 1}, 0, 0, 0));
        CHECK(clEnqueueCopyImageToBuffer(queue, a, buffer, zero, (size_t[]){4, 3, 1}, 0, 0, 0, 0));
        CHECK(clEnqueueCopyBufferToImage(queue, buffer, a, 0, at, (size_t[]){5, 3, 1}, 0, 0, 0));
        CHECK(clEnqueueCopyImage(queue, a, b, at, zero, (size_t[]){6, 3, 1}, 0, 0, 0));
        unsigned char *mapped = MAKE(clEnqueueMapImage, queue, b, CL_TRUE, CL_MAP_READ, zero,
                                     (size_t[]){16, 16, 1}, &pitch, 0, 0, 0, 0);
        SHOW(checksum(mapped + pitch, 64));
        CHECK(clEnqueueUnmapMemObject(queue, b, mapped, 0, 0, 0));
        CHECK(clEnqueueReadImage(queue, b, turn, zero, (size_t[]){7, 3, 1}, 0, 0, host, 0, 0, 0));
        CHECK(clFinish(queue));
        SHOW(checksum(host, SIZE));
        CHECK(clReleaseMemObject(a) | clReleaseMemObject(b));
    }
}

static unsigned char *new_shared(void) {
    need(device_has(CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER), "SVM");
    return clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
}

static void svm(void) {
    start_with_data();
    unsigned char *shared = new_shared();
    CHECK(clSetKernelArgSVMPointer(fold, 0, shared));
    REPEAT(2) {
        CHECK(clEnqueueSVMMemcpy(queue, turn, shared, host, 3000, 0, 0, 0));
        CHECK(clEnqueueSVMMemFill(queue, shared + 128, &(cl_uint){0xabcdef}, 4, 800, 0, 0, 0));
        launch(fold, 1);
        CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, SIZE, 0, 0, 0));
        SHOW(checksum(shared, 3000));
        CHECK(clEnqueueSVMUnmap(queue, shared, 0, 0, 0));
    }
    CHECK(clFinish(queue));
}

static void svm_migration(void) {
    start();
    const void *shared = new_shared();
    REPEAT(2) CHECK(clEnqueueSVMMigrateMem(queue, 1, &shared, &(size_t){SIZE}, 0, 0, 0, 0));
    SHOW(clFinish(queue));
}

static void markers(void) {
    start();
    REPEAT(10) {
        cl_event old, marker, barrier;
        launch(fold, 1);
        CHECK(clEnqueueMarker(queue, &old));
        CHECK(clEnqueueBarrier(queue));
        CHECK(clEnqueueMarkerWithWaitList(queue, 1, &old, &marker));
        CHECK(clEnqueueBarrierWithWaitList(queue, 1, &marker, &barrier));
        CHECK(clWaitForEvents(1, &barrier));
        CHECK(clReleaseEvent(old) | clReleaseEvent(marker) | clReleaseEvent(barrier));
    }
    finish();
}

static void *extension(const char *name) {
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    need(!!function, name);
    return function;
}

// The extension is provisional, and its types differ from one version of the headers to the next.
static void command_buffer(void) {
    start();
    void *(*create)(cl_uint, cl_command_queue *, void *, cl_int *) =
        extension("clCreateCommandBufferKHR");
    cl_int (*record)(void *, void *, void *, cl_kernel, cl_uint, size_t *, size_t *, size_t *,
                     cl_uint, void *, void *, void *) = extension("clCommandNDRangeKernelKHR");
    cl_int (*finalize)(void *) = extension("clFinalizeCommandBufferKHR");
    cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, void *, void *) =
        extension("clEnqueueCommandBufferKHR");
    size_t one = 1;
    void *commands = MAKE(create, 1, &queue, 0);
    CHECK(record(commands, 0, 0, fold, 1, 0, &one, &one, 0, 0, 0, 0));
    CHECK(finalize(commands));
    launch(add, 5);
    CHECK(enqueue(0, 0, commands, 0, 0, 0));
    finish();
}

SCENARIOS(kernels, sizes, native, buffers, images, svm, svm_migration, markers, command_buffer)
