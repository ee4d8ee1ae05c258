// One kernel, launched from the lines that are marked. The first argument names the way.
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef HIP
#define INSTANTIATE hipGraphInstantiateWithFlags
#else
#define INSTANTIATE cuGraphInstantiateWithFlags
#endif
int NAME(cuStreamBeginCapture_v2, hipStreamBeginCapture)(void *, int);
int NAME(cuStreamEndCapture, hipStreamEndCapture)(void *, void **);
int INSTANTIATE(void **, void *, long), NAME(cuGraphLaunch, hipGraphLaunch)(void *, void *);

#define REPEAT(times) for (int turn = 0; turn < (times); turn++)
#define APART __attribute__((noinline))
#define RUN(nanos) \
    CHECK(LAUNCH(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&cell, &(int){1}, &(int){nanos}}, 0))

static void *stream;

static inline __attribute__((always_inline)) void light(void) {
    RUN(10000);  // light
}

APART static void heavy(void) {
    REPEAT(3) RUN(10000);  // heavy
}

static void oftener(void) {
    REPEAT(5000) light(), heavy();
}

static void longer(void) {
    REPEAT(10000) {
        RUN(10000);  // light
        RUN(30000);  // heavy
    }
}

static void graph(void) {
    void *graph;
    CHECK(NAME(cuStreamBeginCapture_v2, hipStreamBeginCapture)(stream, 0));
    light(), heavy();
    CHECK(NAME(cuStreamEndCapture, hipStreamEndCapture)(stream, &graph) || INSTANTIATE(&graph, graph, 0));
    REPEAT(500) CHECK(NAME(cuGraphLaunch, hipGraphLaunch)(graph, stream) || SYNCHRONIZE());
}

static void waits(void) {
    REPEAT(40) {
        RUN(3000000);
        CHECK(SYNCHRONIZE());  // stray
        CHECK(SYNCHRONIZE());
    }
}

static void few(void) {
    REPEAT(10) light(), heavy();
}

APART static int descend(int depth) {
    volatile int kept = depth;
    if (depth) descend(depth - 1);
    else few();
    return kept;
}

static void deep(void) { descend(20000); }

static void *in_thread(void *unused) {
    enter();
    few();
    return unused;
}

static void threads_with(size_t stack) {
    pthread_t all[8];
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, stack));
    REPEAT(8) CHECK(pthread_create(&all[turn], &attributes, in_thread, 0));
    REPEAT(8) pthread_join(all[turn], 0);
}

static void threads(void) { threads_with(64 << 10); }
static void tiny_threads(void) { threads_with(24 << 10); }

// Nothing is mapped beyond either end of its stack.
static void coroutine(void) {
    enum { PAGE = 65536 };
    static ucontext_t outside, inside;
    char *pages = mmap(0, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE) || getcontext(&inside));
    inside.uc_stack = (stack_t){.ss_sp = pages + PAGE, .ss_size = PAGE};
    inside.uc_link = &outside;
    makecontext(&inside, few, 0);
    CHECK(swapcontext(&outside, &inside));
}

// Code that has no unwind table, and leaves rubbish in the frame pointer.
static void generated(void) {
#ifdef __x86_64__
    // push rbp; mov rbp, rsi; call rdi; pop rbp; ret
    const unsigned char code[] = {0x55, 0x48, 0x89, 0xf5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*call)(void (*)(void), size_t) = memcpy(page, code, sizeof code);
    size_t rubbish[] = {0, 1, -8, 0x7ffffffff000, (size_t)page, (size_t)&page + 3};
    REPEAT(6) call(few, rubbish[turn]);
#else
    few();
#endif
}

// A thread that holds the loader's lock waits for one that launches, as one may for the GIL.
static pthread_barrier_t meeting;
int dl_iterate_phdr(int (*)(void), void *);
static int hold(void) { return pthread_barrier_wait(&meeting), pthread_barrier_wait(&meeting), 1; }
static void *visit(void *unused) { return dl_iterate_phdr(hold, 0), unused; }

static void loader_held(void) {
    pthread_t holder;
    light(), heavy();
    CHECK(pthread_barrier_init(&meeting, 0, 2) || pthread_create(&holder, 0, visit, 0));
    pthread_barrier_wait(&meeting);
    few();
    pthread_barrier_wait(&meeting);
    pthread_join(holder, 0);
}

// Each library takes the place of the one before.
static void plugins(char **paths) {
    REPEAT(6) {
        void *library = dlopen(paths[turn % 2], RTLD_NOW);
        ((void (*)(Launch *, void *, void **))dlsym(library, "launch"))(LAUNCH, kernel, (void *[]){&cell, &(int){1}, &(int){10000}});
        CHECK(dlclose(library));
    }
}

static void forked(void) {
    REPEAT(2) {
        if (fork() == 0) start(), few(), SYNCHRONIZE(), _exit(0);
        wait(0);
    }
}

int main(int count, char **words) {
#define WAY(name, ...) if (!strcmp(words[1], #name)) name(__VA_ARGS__)
    WAY(forked);
    start();
    CHECK(CREATE_STREAM(&stream, 0));
    WAY(oftener); WAY(longer); WAY(graph); WAY(waits); WAY(few); WAY(deep); WAY(threads);
    WAY(tiny_threads); WAY(coroutine); WAY(generated); WAY(loader_held); WAY(plugins, words + 2);
    finish();
    return 0;
}
