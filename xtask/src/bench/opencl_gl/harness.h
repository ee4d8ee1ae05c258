// What a workload of `cargo xtask bench opencl` or `gl` provides, and what harness.c gives it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct settings {
  const char *workload;
  // In each step. Zero leaves it to the workload.
  int commands;
  // The program times one command in this many itself. Zero is none.
  int time_one_in;
};

// The commands that gputime should show in one row.
struct row {
  const char *name;
  uint64_t count;
  // Those after the first step, in nanoseconds: the latest, in a ring.
  uint64_t *readings, readings_made;
};

// Submits nothing that belongs to a row. Returns the device's name.
const char *set_up(const struct settings *settings);
void step(void);
// Waits for all that was submitted.
void drain(void);
// Of the output, and the same after any number of steps.
uint64_t checksum(uint64_t steps);

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct row *add_row(const char *name);
// Chooses at random, so as not to fall in step with a pattern of commands.
bool should_time(void);
void add_reading(struct row *row, uint64_t nanoseconds);
uint64_t hash(const void *bytes, size_t size);
// For sums to which each step adds the same: a lost or repeated command changes the result.
uint64_t hash_per_step(const uint32_t *sums, size_t count, uint64_t steps);
