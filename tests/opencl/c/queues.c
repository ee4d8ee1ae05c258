// Queues of both orders, and the times that a program reads from them itself.
enum { LAUNCHES = 31 };

// Prints each launch's queued, submitted, started and ended times.
static void own_times(cl_command_queue_properties order) {
    start_with(order | CL_QUEUE_PROFILING_ENABLE);
    // The launches pile up behind this, so that they wait, and overlap where they may.
    cl_event gate = MAKE(clCreateUserEvent, context), events[LAUNCHES];
    REPEAT(LAUNCHES) launch_on(queue, spin, gate, &events[turn]);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    REPEAT(LAUNCHES) {
        printf("times");
        for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++) {
            cl_ulong time;
            CHECK(clGetEventProfilingInfo(events[turn], name, sizeof time, &time, 0));
            printf(" %llu", (unsigned long long)time);
        }
        puts("");
    }
}

static void in_order(void) { own_times(0); }

static void out_of_order(void) { own_times(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }

// Only the wait lists keep these in order.
static void dependencies(void) {
    start_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event last = 0, next;
    REPEAT(100) {
        launch_on(queue, turn % 4 ? add : fold, last, &next);
        if (last) CHECK(clReleaseEvent(last));
        last = next;
    }
    finish();
}

static void *launch_from_thread(void *kernel) {
    REPEAT(10) {
        launch(kernel, 50);
        CHECK(clFinish(queue));
    }
    return 0;
}

static void threads(void) {
    start();
    pthread_t threads[4];
    cl_kernel kernels[] = {add, add, new_kernel("add"), new_kernel("add")};
    REPEAT(4) CHECK(pthread_create(&threads[turn], 0, launch_from_thread, kernels[turn]));
    REPEAT(4) CHECK(pthread_join(threads[turn], 0));
    finish();
}

// Ten frames, if `fold` ends them.
static void steps(void) {
    start();
    REPEAT(10) {
        launch(add, 3);
        launch(fold, 1);
        CHECK(clFinish(queue));
    }
    finish();
}

SCENARIOS(in_order, out_of_order, dependencies, threads, steps)
