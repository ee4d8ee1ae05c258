// The workloads of `cargo xtask bench opencl`. A step is a batch of commands on an in-order queue,
// and then clFinish. The harness is in xtask/src/bench/opencl_gl.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

enum { ITEMS = 64, MOST_PLATFORMS = 16 };

enum style { QUEUED, WITH_EVENT, FINISH_EACH, BLOCKING_READ };

static const struct workload {
  const char *name;
  enum style style;
  cl_int turns;
  int commands;
} WORKLOADS[] = {
    {"tiny", QUEUED, 0, 1000},
    // As pyopencl does: it asks for every event, on a queue without profiling.
    {"tiny-event", WITH_EVENT, 0, 1000},
    {"tiny-finish", FINISH_EACH, 0, 200},
    {"small-read", BLOCKING_READ, 0, 200},
    // 20 and 92 us on an H100.
    {"medium", QUEUED, 8000, 400},
    {"long", QUEUED, 40000, 100},
};

static const char *SOURCE =
    "kernel void spin(global uint *sums, int turns) {\n"
    "  float x = get_global_id(0);\n"
    "  for (int i = 0; i < turns; i++) x = x * 1.0001f + 1;\n"
    "  sums[get_global_id(0)] += 1 + as_uint(x) % 7;\n"
    "}\n";

static struct workload workload;
static struct row *row;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;
static cl_event *timed;
static cl_uint sums[ITEMS];

static void check(cl_int status, const char *what) {
  if (status != CL_SUCCESS) fail("%s: error %d", what, status);
}
#define CHECK(call) check(call, #call)

static struct workload find_workload(const char *name) {
  for (size_t i = 0; i < sizeof WORKLOADS / sizeof *WORKLOADS; i++) {
    if (strcmp(WORKLOADS[i].name, name) == 0) return WORKLOADS[i];
  }
  fail("no workload is called %s", name);
}

static cl_device_id find_device(void) {
  cl_platform_id platforms[MOST_PLATFORMS];
  cl_uint count;
  CHECK(clGetPlatformIDs(MOST_PLATFORMS, platforms, &count));
  const cl_device_type preferred[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  for (int type = 0; type < 2; type++) {
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++) {
      cl_device_id device;
      if (clGetDeviceIDs(platforms[i], preferred[type], 1, &device, NULL) == CL_SUCCESS) {
        return device;
      }
    }
  }
  fail("there is no OpenCL device");
}

static void make_kernel(cl_context context) {
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
  check(status, "clCreateProgramWithSource");
  CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  kernel = clCreateKernel(program, "spin", &status);
  check(status, "clCreateKernel");
  CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  CHECK(clSetKernelArg(kernel, 1, sizeof workload.turns, &workload.turns));
}

const char *set_up(const struct settings *settings) {
  workload = find_workload(settings->workload);
  if (settings->commands) workload.commands = settings->commands;
  bool reads = workload.style == BLOCKING_READ;
  row = add_row(reads ? "clEnqueueReadBuffer" : "spin");
  timed = calloc(workload.commands, sizeof *timed);

  cl_int status;
  cl_device_id device = find_device();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "clCreateContext");
  cl_command_queue_properties properties = settings->time_one_in ? CL_QUEUE_PROFILING_ENABLE : 0;
  queue = clCreateCommandQueue(context, device, properties, &status);
  check(status, "clCreateCommandQueue");
  cl_uint contents[ITEMS];
  for (int i = 0; i < ITEMS; i++) contents[i] = reads ? 1 + i % 7 : 0;
  buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof contents, contents, &status);
  check(status, "clCreateBuffer");
  if (!reads) make_kernel(context);

  static char name[256];
  CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
  return name;
}

static void add_buffer_to_sums(cl_event *event) {
  cl_uint read[ITEMS] = {0};
  CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof read, read, 0, NULL, event));
  for (int i = 0; i < ITEMS; i++) sums[i] += read[i];
}

static void enqueue(cl_event *event) {
  if (workload.style == BLOCKING_READ) {
    add_buffer_to_sums(event);
    return;
  }
  size_t items = ITEMS;
  cl_event unused;
  if (!event && workload.style == WITH_EVENT) event = &unused;
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, event));
  if (event == &unused) CHECK(clReleaseEvent(unused));
  if (workload.style == FINISH_EACH) CHECK(clFinish(queue));
}

static cl_ulong time_of(cl_event event, cl_profiling_info moment) {
  cl_ulong time;
  CHECK(clGetEventProfilingInfo(event, moment, sizeof time, &time, NULL));
  return time;
}

void step(void) {
  int count = 0;
  for (int i = 0; i < workload.commands; i++) enqueue(should_time() ? &timed[count++] : NULL);
  row->count += workload.commands;
  CHECK(clFinish(queue));
  for (int i = 0; i < count; i++) {
    cl_ulong start = time_of(timed[i], CL_PROFILING_COMMAND_START);
    add_reading(row, time_of(timed[i], CL_PROFILING_COMMAND_END) - start);
    CHECK(clReleaseEvent(timed[i]));
  }
}

// Each step has waited already.
void drain(void) {}

uint64_t checksum(uint64_t steps) {
  if (workload.style != BLOCKING_READ) add_buffer_to_sums(NULL);
  return hash_per_step(sums, ITEMS, steps);
}
