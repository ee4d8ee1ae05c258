// Indirect dispatches that look alike: one alternates, one grows late, and one stays the same.
int main(void) {
    start(CORE, 0);
    NEED(has("GL_ARB_pipeline_statistics_query"));
    const char *names[] = {"alternates", "grows", "stays"};
    GLuint kernels[3], sizes[] = {1, 1, 1, 10, 1, 1}, buffer;
    for (int at = 0; at < 3; at++) {
        char source[80];
        snprintf(source, sizeof source, "#version 430\nlayout(local_size_x = %d) in; void main() {}", 1 << at);
        kernels[at] = program_of(names[at], shader(GL_COMPUTE_SHADER, source), 0);
    }
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_DISPATCH_INDIRECT_BUFFER, buffer);
    glBufferData(GL_DISPATCH_INDIRECT_BUFFER, sizeof sizes, sizes, GL_STATIC_DRAW);
    for (int step = 0; step < 2000; step++) {
        int is_large[] = {step % 2, step >= 600, 0};
        for (int at = 0; at < 3; at++) {
            glUseProgram(kernels[at]);
            glDispatchComputeIndirect(is_large[at] ? sizeof sizes / 2 : 0);
        }
        if (step % 100 == 99) show();
    }
}
