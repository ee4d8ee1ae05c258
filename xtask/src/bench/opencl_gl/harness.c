// Runs a workload by itself, or on requests from a socket as workloads/cuda/main.py does.
// The reply to `finish` is one line of JSON, which session.rs reads.
#define _GNU_SOURCE
#include "harness.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

enum { MOST_ROWS = 8, READINGS_KEPT = 1 << 16 };

static struct settings settings;
static struct row rows[MOST_ROWS];
static int row_count;
static uint64_t steps_taken;

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(1);
}

struct row *add_row(const char *name) {
  if (row_count == MOST_ROWS) fail("too many rows");
  rows[row_count] = (struct row){.name = name, .readings = calloc(READINGS_KEPT, sizeof(uint64_t))};
  return &rows[row_count++];
}

bool should_time(void) {
  return settings.time_one_in == 1 || (settings.time_one_in && rand() % settings.time_one_in == 0);
}

void add_reading(struct row *row, uint64_t nanoseconds) {
  row->readings[row->readings_made++ % READINGS_KEPT] = nanoseconds;
}

static uint64_t mix(uint64_t state, uint64_t value) { return (state ^ value) * 0x100000001b3 + 1; }

uint64_t hash(const void *bytes, size_t size) {
  uint64_t state = 0;
  for (size_t i = 0; i < size; i++) state = mix(state, ((const uint8_t *)bytes)[i]);
  return state;
}

uint64_t hash_per_step(const uint32_t *sums, size_t count, uint64_t steps) {
  uint64_t state = 0;
  for (size_t i = 0; i < count; i++) state = mix(mix(state, sums[i] / steps), sums[i] % steps);
  return state;
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

// Drivers finish compiling at a first command, so its readings are not kept.
static void start(void) {
  step();
  drain();
  steps_taken++;
  for (int i = 0; i < row_count; i++) rows[i].readings_made = 0;
}

static void run(FILE *out, long steps, double seconds, int core) {
  // Threads inherit their maker's cores, so a lasting pin would confine a profiler's threads too.
  cpu_set_t all, one;
  sched_getaffinity(0, sizeof all, &all);
  if (core >= 0) {
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    if (sched_setaffinity(0, sizeof one, &one)) fail("core %d: %s", core, strerror(errno));
  }
  long done = 0;
  int64_t begin = now();
  for (; done < steps || now() - begin < seconds * 1e9; done++) step();
  drain();
  int64_t elapsed = now() - begin;
  sched_setaffinity(0, sizeof all, &all);
  steps_taken += done;
  fprintf(out, "%ld %" PRId64 "\n", done, elapsed);
}

static int compare(const void *left, const void *right) {
  uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
  return (a > b) - (a < b);
}

// The timer's step is taken to be the least difference between two readings.
static void print_readings(FILE *out, struct row *row) {
  size_t count = row->readings_made < READINGS_KEPT ? row->readings_made : READINGS_KEPT;
  if (count == 0) return;
  qsort(row->readings, count, sizeof *row->readings, compare);
  uint64_t least = 0;
  for (size_t i = 1; i < count; i++) {
    uint64_t gap = row->readings[i] - row->readings[i - 1];
    if (gap && (!least || gap < least)) least = gap;
  }
  fprintf(out, ", \"own\": {\"median_ns\": %" PRIu64 ", \"timer_step_ns\": %" PRIu64 "}",
          row->readings[count / 2], least);
}

static void finish(FILE *out, const char *device) {
  fprintf(out, "{\"checksum\": %" PRIu64 ", \"steps\": %" PRIu64 ", \"device\": \"",
          checksum(steps_taken), steps_taken);
  for (const char *c = device; *c; c++) fputc(*c < ' ' || strchr("\"\\", *c) ? ' ' : *c, out);
  fputs("\", \"rows\": [", out);
  for (int i = 0; i < row_count; i++) {
    fprintf(out, "%s{\"name\": \"%s\", \"count\": %" PRIu64, i ? ", " : "", rows[i].name,
            rows[i].count);
    print_readings(out, &rows[i]);
    fputc('}', out);
  }
  fputs("]}\n", out);
}

static void obey(const char *path, const char *device) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  int connection = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connect(connection, (struct sockaddr *)&address, sizeof address)) {
    fail("%s: %s", path, strerror(errno));
  }
  FILE *requests = fdopen(connection, "r"), *replies = fdopen(connection, "w");
  setlinebuf(replies);
  char request[128];
  while (fgets(request, sizeof request, requests)) {
    long steps;
    double seconds;
    int core;
    if (strcmp(request, "start\n") == 0) {
      start();
      fputs("ready\n", replies);
    } else if (sscanf(request, "run %ld %lf %d", &steps, &seconds, &core) == 3) {
      run(replies, steps, seconds, core);
    } else if (strcmp(request, "finish\n") == 0) {
      finish(replies, device);
      return;
    } else {
      fail("unknown request %s", request);
    }
  }
}

static _Noreturn void usage(const char *program) {
  fail("usage: %s WORKLOAD [--commands N] [--time-one-in N] [--seconds S | --socket PATH]",
       program);
}

int main(int count, char **words) {
  static const struct option options[] = {
      {"commands", required_argument, NULL, 'c'},
      {"time-one-in", required_argument, NULL, 't'},
      {"seconds", required_argument, NULL, 's'},
      {"socket", required_argument, NULL, 'p'},
      {0},
  };
  const char *path = NULL;
  double seconds = 1;
  for (int option; (option = getopt_long(count, words, "", options, NULL)) != -1;) {
    switch (option) {
      case 'c': settings.commands = atoi(optarg); break;
      case 't': settings.time_one_in = atoi(optarg); break;
      case 's': seconds = atof(optarg); break;
      case 'p': path = optarg; break;
      default: usage(words[0]);
    }
  }
  if (optind != count - 1 || settings.commands < 0 || settings.time_one_in < 0) usage(words[0]);
  settings.workload = words[optind];
  const char *device = set_up(&settings);
  if (path) {
    obey(path, device);
  } else {
    start();
    run(stdout, 1, seconds, -1);
    finish(stdout, device);
  }
}
