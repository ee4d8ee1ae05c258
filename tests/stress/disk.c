// Preloaded, it makes the disk under trace files fail while the folder $DISK has a file named
// `stalled`, `slow` or `full`. It makes `hit` there when a write has met one.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is(const char *state) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("DISK"), state);
    if (access(path, F_OK)) return 0;
    snprintf(path, sizeof path, "%s/hit", getenv("DISK"));
    close(open(path, O_CREAT | O_WRONLY, 0600));
    return 1;
}

static int is_trace(int file) {
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".gpt");
}

ssize_t write(int file, const void *bytes, size_t count) {
    if (is_trace(file)) {
        while (is("stalled")) usleep(1000);
        if (is("slow")) usleep(400000);
        if (is("full")) {
            // As on a real disk, a part of the last write fits.
            if (count < 16) return errno = ENOSPC, -1;
            count -= 8;
        }
    }
    return syscall(SYS_write, file, bytes, count);
}
