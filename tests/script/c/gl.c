// Runs a script in one context.

#define KERNEL(change) shader(GL_COMPUTE_SHADER, "#version 430\n" \
    "layout(local_size_x = 2, local_size_y = 2) in; layout(binding = 0) buffer B { uint cell; };" \
    "void main() { if (gl_GlobalInvocationID == uvec3(0)) cell = " change "; }")

static GLuint a, b, c, d, targets[2], passes, staging;

static void dispatch(GLuint kernel, const char *name, int groups) {
    // Only a debug group can be a frame marker here.
    push(name);
    glUseProgram(kernel);
    glDispatchCompute(groups, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    glPopDebugGroup();
}

static int on_gpu(const char *verb, int number) {
    GLenum cell = GL_SHADER_STORAGE_BUFFER;
    if (IS("a") || IS("b")) dispatch(IS("a") ? a : b, verb, number);
    else if (IS("c") || IS("d")) glUseProgram(IS("c") ? c : d), glDrawArrays(GL_TRIANGLES, 0, number);
    else if (IS("clear")) glClear(GL_COLOR_BUFFER_BIT);
    else if (IS("pass")) glBindFramebuffer(GL_FRAMEBUFFER, targets[passes++ % 2]);
    else if (IS("upload")) glBufferSubData(cell, 0, sizeof staging, &staging);
    else if (IS("readback")) glGetBufferSubData(cell, 0, sizeof staging, &staging);
    else if (IS("upload-texels"))
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &staging);
    else if (IS("read-pixels")) glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &(GLuint){0});
    else if (IS("copy")) glCopyBufferSubData(cell, GL_COPY_WRITE_BUFFER, 0, 0, sizeof staging);
    else if (IS("submit")) glFinish();
    else if (IS("flush")) glFlush();
    else if (IS("swap")) eglSwapBuffers(display, current.surface);
    else return IS("end");
    return 1;
}

int main(int count, char **words) {
    enter(create(CORE, 0));
    GLuint array;
    glGenVertexArrays(1, &array);
    glBindVertexArray(array);
    a = program_of("a", KERNEL("cell * 31u + 1u"), 0);
    b = program_of("b", KERNEL("cell * 17u + 2u"), 0);
    c = program("c", 0), d = program("d", 1);
    targets[0] = framebuffer(0, SIDE), targets[1] = framebuffer(0, SIDE);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer(GL_SHADER_STORAGE_BUFFER, 4, 0));
    buffer(GL_COPY_WRITE_BUFFER, 4, 0);
    run_script(words + 1, on_gpu);
    CHECK(!glGetError());
    printf("result %u\n", staging);
}
