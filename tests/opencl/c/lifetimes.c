// Kernels, queues, contexts and processes that come and go.
#include <sys/wait.h>

// Each kernel is released before the next is made, which then tends to get its address.
static void reused_kernels(void) {
    start();
    const char *names[] = {"add", "fold", "spin"};
    REPEAT(60) {
        cl_kernel kernel = new_kernel(names[turn % 3]);
        launch(kernel, 3 - turn % 3);
        if (turn % 2) CHECK(clFinish(queue));
        CHECK(clReleaseKernel(kernel));
        CHECK(clFinish(queue));
    }
    // Not every release is the last.
    CHECK(clRetainKernel(fold) | clReleaseKernel(fold));
    launch(fold, 1);
    finish();
}

static void kernels_in_program(void) {
    start();
    REPEAT(10) {
        cl_kernel kernels[3];
        CHECK(clCreateKernelsInProgram(program, 3, kernels, 0));
        for (int index = 0; index < 3; index++) launch(on_cell(kernels[index]), 1);
        CHECK(clFinish(queue));
        for (int index = 0; index < 3; index++) CHECK(clReleaseKernel(kernels[index]));
    }
    finish();
}

static void clones(void) {
    start();
    REPEAT(20) {
        cl_kernel clone = MAKE(clCloneKernel, turn % 2 ? fold : add);
        launch(clone, 1 + turn % 2);
        CHECK(clFinish(queue));
        CHECK(clReleaseKernel(clone));
    }
    finish();
}

// Half of the queues are released with their work unfinished.
static void queues(void) {
    start();
    // A GPU's driver may finish a queue as it releases it, so there the work is let go first.
    int may_hold = device_has(CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU);
    REPEAT(100) {
        cl_command_queue brief = new_queue(0);
        cl_event gate = MAKE(clCreateUserEvent, context), last;
        launch_on(brief, fold, gate, 0);
        CHECK(clRetainCommandQueue(brief) | clReleaseCommandQueue(brief));
        launch_on(brief, add, 0, &last);
        if (!may_hold) CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        if (turn % 2) CHECK(clReleaseCommandQueue(brief));
        if (may_hold) CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        CHECK(clWaitForEvents(1, &last));
        if (turn % 2 == 0) CHECK(clReleaseCommandQueue(brief));
        CHECK(clReleaseEvent(gate) | clReleaseEvent(last));
    }
    finish();
    release_all_and_see_the_context_end();
}

static void contexts(void) {
    start();
    // While this context lives, PoCL keeps its compiler, which is slow to start.
    REPEAT(20) {
        context = MAKE(clCreateContext, 0, 1, &device, 0, 0);
        queue = new_queue(0);
        cell = MAKE(clCreateBuffer, context, 0, sizeof(cl_uint), 0);
        CHECK(clEnqueueFillBuffer(queue, cell, &turn, 4, 0, 4, 0, 0, 0));
        finish();
        atomic_int ended = 0;
        CHECK(clSetContextDestructorCallback(context, note_end, &ended));
        CHECK(clReleaseMemObject(cell) | clReleaseCommandQueue(queue) | clReleaseContext(context));
        AWAIT(ended);
    }
}

static void in_child(void (*work)(void)) {
    int status;
    fflush(stdout);
    if (!fork()) work(), fflush(stdout), _exit(0);
    CHECK(wait(&status) < 0);
    if (WIFEXITED(status) && WEXITSTATUS(status)) exit(WEXITSTATUS(status));
    CHECK(status);
}

static void worker(void) {
    start();
    launch(add, 40);
    finish();
}

static void idler(void) {}

// No driver works in a child that was forked after it started, so that child does nothing.
static void workers(void) {
    REPEAT(2) in_child(worker);
    start();
    launch(fold, 30);
    in_child(idler);
    launch(fold, 30);
    finish();
}

static void exec(void) {
    start();
    launch(fold, 25);
    finish();
    fflush(stdout);
    CHECK(execl("/proc/self/exe", "again", "worker", (char *)0));
}

static void unfinished(void) {
    start();
    launch(fold, 10);
    finish();
    launch_on(queue, add, MAKE(clCreateUserEvent, context), 0);
    launch(add, 4);
    CHECK(clFlush(queue));
}

// Another program has a long kernel under the name of a short one.
static void namesakes(void) {
    start();
    const char *other = "kernel void fold(global uint *cell) {\n"
                        "    uint x = *cell;\n"
                        "    for (int i = 0; i < 500000; i++) x = x * x + 3;\n"
                        "    *cell = x;\n"
                        "}\n";
    program = MAKE(clCreateProgramWithSource, context, 1, &other, 0);
    CHECK(clBuildProgram(program, 0, 0, 0, 0, 0));
    launch(fold, 5000);
    launch(new_kernel("fold"), 1);
    finish();
}

SCENARIOS(namesakes, reused_kernels, kernels_in_program, clones, queues, contexts, worker, workers, exec,
          unfinished)
