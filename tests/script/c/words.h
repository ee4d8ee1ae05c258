// Reads a script, and runs the words that need no GPU, as `workloads/src/script.rs` does.
#include <fcntl.h>
#include <signal.h>
#include <time.h>

#define IS(name) (!strcmp(verb, name))

static long started_ms;

static long elapsed_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000 - started_ms;
}

__attribute__((constructor)) static void start_the_clock(void) {
    started_ms = elapsed_ms();
    setlinebuf(stdout);
}

static void run_on_host(const char *verb, const char *text) {
    long left_ms = atoi(text) - elapsed_ms();
    if (IS("sleep")) usleep(atoi(text) * 1000);
    else if (IS("until")) usleep(left_ms > 0 ? left_ms * 1000 : 0);
    else if (IS("by")) fputs(left_ms < 0 ? "late\n" : "", stdout);
    else if (IS("exit")) exit(0);
    else if (IS("kill")) raise(SIGKILL);
    else if (IS("tell")) {
        // A bare run has no FIFO.
        int fifo = open(getenv("SCRIPT_FIFO"), O_WRONLY | O_NONBLOCK);
        if (fifo >= 0) dprintf(fifo, "%s\n", text), close(fifo);
    } else fprintf(stderr, "a script cannot %s\n", verb), exit(1);
}

// `on_gpu` says whether it knew the verb.
static void run_script(char **words, int on_gpu(const char *verb, int number)) {
    for (; *words; words++) {
        char *text = strdup(*words), *verb = strsep(&text, ":");
        if (!on_gpu(verb, text ? atoi(text) : 1)) run_on_host(verb, text ? text : "1");
    }
}
