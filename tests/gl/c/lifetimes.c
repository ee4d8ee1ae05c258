// Contexts, threads and processes that end while the probe has queries in flight.
#include <sys/wait.h>

// The first draws are finished, so that the driver is not compiling at the end.
static void start_and_draw(const char *name) {
    start(CORE, 0);
    draw_with(program(name, 0), 5);
    show();
    draw(20);
}

static void destroyed_while_current(void) {
    // A new context may get the handle of the last.
    for (int turn = 0; turn < 4; turn++) {
        start_and_draw(turn % 2 ? "odd" : "even");
        CHECK(eglDestroyContext(display, current.handle));
        draw(5);
        if (turn % 2) leave();
    }
}

static void terminated(void) {
    start_and_draw("released");
    CHECK(eglReleaseThread());
    CHECK(eglTerminate(display));
    open_display();
    start_and_draw("unbound");
    CHECK(eglTerminate(display));
    CHECK(eglReleaseThread());
    open_display();
    start_and_draw("current");
    CHECK(eglTerminate(display));
}

static pthread_barrier_t barrier;

static void *draw_and_return(void *unused) {
    start_and_draw("worker");
    return 0;
}

static void *draw_and_stay(void *unused) {
    start_and_draw("worker");
    pthread_barrier_wait(&barrier);
    while (pause()) continue;
    return 0;
}

static void thread_exit(void) {
    for (int turn = 0; turn < 3; turn++) pthread_join(spawn(draw_and_return, 0), 0);
    start_and_draw("main");
}

static void plain_exit(void) {
    pthread_barrier_init(&barrier, 0, 2);
    spawn(draw_and_stay, 0);
    pthread_barrier_wait(&barrier);
    start_and_draw("main");
}

static void sudden_exit(void) {
    plain_exit();
    fflush(stdout);
    _exit(0);
}

static void last_draws(void) { draw(7); }

static void exit_handler(void) {
    start_and_draw("main");
    atexit(last_draws);
}

// The child has the parent's context, which it must not touch, and its counts.
static void forked(void) {
    int status;
    start_and_draw("main");
    fflush(stdout);
    if (!fork()) _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    draw(5);
    show();
}

int main(int count, char **words) {
    SCENARIO(destroyed_while_current);
    SCENARIO(terminated);
    SCENARIO(thread_exit);
    SCENARIO(plain_exit);
    SCENARIO(sudden_exit);
    SCENARIO(exit_handler);
    SCENARIO(forked);
    return 2;
}
