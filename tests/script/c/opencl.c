// Runs a script on one queue.

static cl_kernel a, b;
static cl_mem spare;
static cl_uint staging;

static int on_gpu(const char *verb, int number) {
    size_t local = 4, global = local * number, bytes = sizeof staging;
    if (IS("a") || IS("b"))
        CHECK(clEnqueueNDRangeKernel(queue, IS("a") ? a : b, 1, 0, &global, &local, 0, 0, 0));
    else if (IS("upload")) CHECK(clEnqueueWriteBuffer(queue, cell, 0, 0, bytes, &staging, 0, 0, 0));
    else if (IS("readback")) CHECK(clEnqueueReadBuffer(queue, cell, 0, 0, bytes, &staging, 0, 0, 0));
    else if (IS("copy")) CHECK(clEnqueueCopyBuffer(queue, cell, spare, 0, 0, bytes, 0, 0, 0));
    else if (IS("submit")) CHECK(clFinish(queue));
    else return 0;
    return 1;
}

int main(int count, char **words) {
    source = "kernel void add(global uint *cell) {}\n"
             "kernel void fold(global uint *cell) {}\n"
             "kernel void spin(global uint *cell) {}\n"
             "kernel void a(global uint *cell) { if (!get_global_id(0)) *cell = *cell * 31 + 1; }\n"
             "kernel void b(global uint *cell) { if (!get_global_id(0)) *cell = *cell * 17 + 2; }\n";
    start();
    a = new_kernel("a"), b = new_kernel("b");
    spare = MAKE(clCreateBuffer, context, 0, sizeof staging, 0);
    run_script(words + 1, on_gpu);
    SHOW(staging);
}
