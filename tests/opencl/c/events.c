// What a program can do with its events.
#include <limits.h>
#include <malloc.h>

// A third of the events are kept, a third are released at once, and a third are not asked for.
static void launch_in_thirds(void) {
    cl_event kept[100], dropped;
    REPEAT(100) {
        launch_on(queue, fold, 0, &kept[turn]);
        launch_on(queue, add, 0, &dropped);
        CHECK(clReleaseEvent(dropped));
        launch(add, 1);
    }
    CHECK(clFinish(queue));
    REPEAT(100) CHECK(status_of(kept[turn]) | clReleaseEvent(kept[turn]));
}

static void ownership(void) {
    start();
    cl_event oldest;
    cl_command_type type;
    launch_on(queue, fold, 0, &oldest);
    launch_in_thirds();
    // Long enough for the profiler to be done with it, and for its memory to be used again.
    usleep(150000);
    launch_in_thirds();
    CHECK(clGetEventInfo(oldest, CL_EVENT_COMMAND_TYPE, sizeof type, &type, 0));
    SHOW(type);
    SHOW(status_of(oldest));
    CHECK(clReleaseEvent(oldest));
    finish();
    release_all_and_see_the_context_end();
}

static long allocated(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

// Buffers grow now and then, but a leak grows in every round.
static void many(void) {
    enum { ROUNDS = 6, COMMANDS = 16800, BYTES_PER_COMMAND = 8 };
    long least_growth = LONG_MAX;
    start();
    REPEAT(ROUNDS) {
        long before = allocated();
        REPEAT(COMMANDS / 300) launch_in_thirds();
        // The profiler writes out what it holds every 100 ms.
        usleep(120000);
        long growth = allocated() - before;
        if (growth < least_growth) least_growth = growth;
    }
    if (least_growth > COMMANDS * BYTES_PER_COMMAND) fail("the heap keeps growing", least_growth);
    finish();
    release_all_and_see_the_context_end();
}

// Nothing may wait for the held commands, and the other queue goes on meanwhile.
static void held(void) {
    start();
    cl_command_queue other = new_queue(0);
    cl_event gate = MAKE(clCreateUserEvent, context), first;
    launch_on(other, fold, gate, &first);
    REPEAT(19) launch_on(other, fold, 0, 0);
    CHECK(clFlush(other));
    cl_mem spare = MAKE(clCreateBuffer, context, 0, sizeof(cl_uint), 0);
    REPEAT(30) CHECK(clEnqueueFillBuffer(queue, spare, &turn, 4, 0, 4, 0, 0, 0));
    CHECK(clFinish(queue));
    usleep(150000);
    SHOW(status_of(first) > CL_RUNNING);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(other));
    finish();
}

static void terminated(void) {
    start();
    launch(fold, 5);
    finish();
    cl_event gate = MAKE(clCreateUserEvent, context), doomed;
    launch_on(queue, spin, gate, &doomed);
    CHECK(clSetUserEventStatus(gate, -1));
    AWAIT(status_of(doomed) < 0);
    SHOW(clWaitForEvents(1, &doomed));
    CHECK(clReleaseEvent(doomed) | clReleaseEvent(gate));
    // Whether the same queue still works is up to the driver.
    queue = new_queue(0);
    launch(add, 5);
    finish();
}

// More commands wait at once than a profiler would like to keep events for.
static void backlog(void) {
    start();
    cl_event gate = MAKE(clCreateUserEvent, context);
    // A GPU's driver may block once its queue is full.
    need(device_has(CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU), "queues of any length");
    launch_on(queue, fold, gate, 0);
    launch(add, 20000);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate));
    finish();
    release_all_and_see_the_context_end();
}

static atomic_int links;

static void extend_chain(cl_event last, cl_int status, void *unused) {
    CHECK(status);
    if (last) CHECK(clReleaseEvent(last));
    if (links++ == 50) return;
    cl_event event;
    launch_on(queue, fold, 0, &event);
    CHECK(clFlush(queue));
    CHECK(clSetEventCallback(event, CL_COMPLETE, extend_chain, 0));
}

static void callbacks(void) {
    start();
    extend_chain(0, CL_COMPLETE, 0);
    AWAIT(links > 50);
    finish();
}

SCENARIOS(ownership, many, held, terminated, backlog, callbacks)
