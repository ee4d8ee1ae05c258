// Questions whose answers would give away that profiling is on.
#define PROFILING CL_QUEUE_PROFILING_ENABLE
#define OUT_OF_ORDER CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE

// Asks in every way, and prints the bytes beyond the answer too.
static void ask(cl_command_queue asked, cl_command_queue_info name) {
    size_t size = 99;
    cl_int error = clGetCommandQueueInfo(asked, name, 0, 0, &size);
    printf("%x: %d %zu\n", name, error, size);
    for (size_t room = 4; room <= 44; room += 4) {
        cl_ulong words[6];
        memset(words, 1, sizeof words);
        size = 99;
        error = clGetCommandQueueInfo(asked, name, room, words, room % 8 ? 0 : &size);
        // After an error the outputs are undefined.
        printf("  %zu: %d", room, error);
        if (!error) printf(" %zu", size);
        if (!error) REPEAT(6) printf(" %llx", (unsigned long long)words[turn]);
        puts("");
    }
}

static void inspect(cl_command_queue made) {
    launch_on(made, fold, 0, 0);
    ask(made, CL_QUEUE_PROPERTIES);
    ask(made, CL_QUEUE_PROPERTIES_ARRAY);
    CHECK(clFinish(made));
    CHECK(clReleaseCommandQueue(made));
}

static void properties(void) {
    start();
    need(device_has(CL_DEVICE_QUEUE_PROPERTIES, OUT_OF_ORDER), "out-of-order queues");
    // Profiling comes and goes, so that a reused handle must not keep its last answer.
    cl_command_queue_properties kinds[] = {0, PROFILING, OUT_OF_ORDER, OUT_OF_ORDER | PROFILING};
    REPEAT(4) inspect(new_queue(kinds[turn]));
    REPEAT(4) {
        cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, kinds[turn], 0};
        inspect(MAKE(clCreateCommandQueueWithProperties, context, device, list));
    }
    inspect(MAKE(clCreateCommandQueueWithProperties, context, device, 0));
    inspect(MAKE(clCreateCommandQueueWithProperties, context, device, (cl_queue_properties[]){0}));
    finish();
}

static void queue_from_extension(void) {
    start();
    __typeof__(clCreateCommandQueueWithProperties) *create =
        clGetExtensionFunctionAddressForPlatform(platform, "clCreateCommandQueueWithPropertiesKHR");
    need(!!create, "cl_khr_create_command_queue");
    inspect(MAKE(create, context, device, 0));
    SHOW(clGetExtensionFunctionAddressForPlatform(platform, "clNoSuchFunction"));
    finish();
}

static void ask_for_times(cl_event event) {
    REPEAT(5) {
        cl_profiling_info name = CL_PROFILING_COMMAND_QUEUED + turn;
        cl_ulong time = 0;
        size_t size;
        printf("%d ", clGetEventProfilingInfo(event, name, sizeof time, &time, 0));
        printf("%d ", time != 0);
        printf("%d, ", clGetEventProfilingInfo(event, name, 0, 0, &size));
    }
    puts("");
}

static void times(void) {
    start();
    cl_event kernel, marker, wanted;
    cl_command_queue profiled = new_queue(PROFILING);
    launch_on(queue, fold, 0, &kernel);
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, 0, &marker));
    finish();
    launch_on(profiled, fold, 0, &wanted);
    CHECK(clFinish(profiled));
    ask_for_times(kernel);
    ask_for_times(marker);
    // An event outlives the program's reference to its queue.
    CHECK(clReleaseCommandQueue(queue));
    ask_for_times(kernel);
    cl_ulong time;
    SHOW(clGetEventProfilingInfo(wanted, CL_PROFILING_COMMAND_END, sizeof time, &time, 0));
}

static cl_uint references(cl_event event) {
    cl_uint count;
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, 0));
    return count;
}

// While a command is held back, the driver's own references do not change.
static void reference_counts(void) {
    start();
    cl_event gate = MAKE(clCreateUserEvent, context), event;
    launch_on(queue, fold, gate, &event);
    SHOW(references(gate));
    SHOW(references(event));
    CHECK(clRetainEvent(event));
    SHOW(references(event));
    CHECK(clReleaseEvent(event));
    SHOW(references(event));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    finish();
    AWAIT(references(event) == 1);
    // By now the profiler has let go too, which must not show either.
    usleep(150000);
    SHOW(references(event));
}

static void errors(void) {
    start();
    size_t one = 1, three = 3, two = 2, zero[3] = {0};
    cl_kernel unready = MAKE(clCreateKernel, program, "spin");
    cl_event untouched = (cl_event)1;
    cl_uint word;
    cl_int error;
    REPEAT(2) {
        cl_event *event = turn ? &untouched : 0;
        SHOW(clEnqueueNDRangeKernel(0, add, 1, 0, &one, 0, 0, 0, event));
        SHOW(clEnqueueNDRangeKernel(queue, unready, 1, 0, &one, 0, 0, 0, event));
        SHOW(clEnqueueNDRangeKernel(queue, add, 0, 0, &one, 0, 0, 0, event));
        SHOW(clEnqueueNDRangeKernel(queue, add, 4, 0, (size_t[]){1, 1, 1, 1}, 0, 0, 0, event));
        SHOW(clEnqueueNDRangeKernel(queue, add, 1, 0, &three, &two, 0, 0, event));
        SHOW(clEnqueueWriteBuffer(queue, cell, CL_TRUE, 4, 4, &word, 0, 0, event));
        SHOW(clEnqueueCopyBuffer(queue, cell, 0, 0, 0, 4, 0, 0, event));
        SHOW(clEnqueueFillBuffer(queue, cell, &word, 3, 0, 3, 0, 0, event));
        SHOW(clEnqueueReadBufferRect(
            queue, cell, CL_TRUE, zero, zero, 0, 0, 0, 0, 0, &word, 0, 0, event));
        SHOW(clEnqueueMapBuffer(queue, cell, CL_TRUE, CL_MAP_READ, 4, 4, 0, 0, event, &error));
        SHOW(error);
        SHOW(clEnqueueMapBuffer(queue, cell, CL_TRUE, CL_MAP_READ, 4, 4, 0, 0, event, 0));
        launch(fold, 1);
    }
    SHOW(untouched);
    SHOW(clCreateCommandQueue(context, device, 1 << 20, &error));
    SHOW(error);
    cl_queue_properties unknown[] = {1, 1, 0};
    SHOW(!clCreateCommandQueueWithProperties(context, device, unknown, &error));
    SHOW(error);
    SHOW(clCreateCommandQueue(context, 0, 0, 0));
    SHOW(clCreateKernel(program, "absent", &error));
    SHOW(error);
    SHOW(clGetCommandQueueInfo(0, CL_QUEUE_PROPERTIES, 0, 0, &one));
    SHOW(clGetEventProfilingInfo(0, CL_PROFILING_COMMAND_END, 0, 0, &one));
    SHOW(clReleaseEvent(0));
    SHOW(clReleaseKernel(0));
    SHOW(clReleaseCommandQueue(0));
    SHOW(clReleaseContext(0));
    finish();
}

SCENARIOS(properties, queue_from_extension, times, reference_counts, errors)
