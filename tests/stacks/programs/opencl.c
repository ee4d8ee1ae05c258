int main(void) {
    size_t one = 1;
    start();
    REPEAT(500) {
        CHECK(clEnqueueNDRangeKernel(queue, spin, 1, 0, &one, &one, 0, 0, 0));  // light
        REPEAT(3) CHECK(clEnqueueNDRangeKernel(queue, spin, 1, 0, &one, &one, 0, 0, 0));  // heavy
    }
    CHECK(clFinish(queue));  // stray
    finish();
    return 0;
}
