// Prints the state in which a probe could show.

// Enough for the probe to make, read and reuse its queries.
static void work(void) {
    for (int turn = 0; turn < 3; turn++) {
        draw(10);
        glFlush();
        draw(10);
        CHECK(eglSwapBuffers(display, current.surface));
        glFinish();
    }
}

static void errors_in(Profile profile) {
    start(profile, 0);
    // The first error is waiting before the first draw, and a later one must not replace it.
    glEnable(0xdead);
    glUseProgram(program("plain", 0));
    work();
    glLineWidth(-1);
    work();
    CHECK(glGetError() == GL_INVALID_ENUM);
    printf("%#x\n", glGetError());
    work();
    CHECK(!glGetError());
    glDrawArrays(0xdead, 0, 3);
    CHECK(glGetError() == GL_INVALID_ENUM);
    glDrawArrays(GL_TRIANGLES, 0, -3);
    CHECK(glGetError() == GL_INVALID_VALUE);
    glMultiDrawArrays(GL_TRIANGLES, 0, 0, -1);
    printf("%#x\n", glGetError());
    glClear(~0);
    Context context = current;
    glFinish();
    leave();
    enter(context);
    CHECK(glGetError() == GL_INVALID_VALUE);
    // EGL has an error of its own.
    CHECK(!eglSwapInterval(0, 1));
    draw(20);
    glFinish();
    CHECK(eglGetError() == EGL_BAD_DISPLAY);
    CHECK(!eglMakeCurrent(display, context.surface, context.surface, 0));
    printf("%#x\n", eglGetError());
    draw(1);
    show();
}

static void errors(void) {
    errors_in(CORE);
    errors_in(COMPATIBILITY);
    errors_in(ES3);
}

static void on_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                       const GLchar *text, const void *data) {
    printf("message %#x %#x %.*s\n", source, type, length, text);
}

static void messages(void) {
    wants_debug = 1;
    for (int index = 0; index < 3; index++) {
        GLint logged;
        enter(create((Profile[]){CORE, COMPATIBILITY, ES3}[index], 0));
        glGetIntegerv(GL_DEBUG_LOGGED_MESSAGES, &logged);
        printf("%d logged\n", logged);
        glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
        glDebugMessageControl(GL_DONT_CARE, GL_DONT_CARE, GL_DONT_CARE, 0, 0, GL_TRUE);
        // What the compiler says depends on its cache.
        glDebugMessageControl(GL_DEBUG_SOURCE_SHADER_COMPILER, GL_DONT_CARE, GL_DONT_CARE, 0, 0, 0);
        glDebugMessageCallback(on_message, 0);
        prepare();
        glUseProgram(program("plain", 0));
        push("work");
        work();
        glPopDebugGroup();
        glUseProgram(123456);
        glBindFramebuffer(0xdead, 1);
        glObjectLabel(GL_PROGRAM, 123456, -1, "nothing");
        glDrawArrays(0xdead, 0, 3);
        while (glGetError()) continue;
        show();
    }
}

static void print_bindings(void) {
    const GLenum names[] = {
        GL_CURRENT_PROGRAM, GL_PROGRAM_PIPELINE_BINDING, GL_VERTEX_ARRAY_BINDING,
        GL_ARRAY_BUFFER_BINDING, GL_QUERY_BUFFER_BINDING, GL_COPY_READ_BUFFER_BINDING,
        GL_COPY_WRITE_BUFFER_BINDING, GL_PIXEL_PACK_BUFFER_BINDING, GL_UNIFORM_BUFFER_BINDING,
        GL_DRAW_INDIRECT_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_BINDING, GL_ACTIVE_TEXTURE,
        GL_TEXTURE_BINDING_2D, GL_DRAW_FRAMEBUFFER_BINDING, GL_READ_FRAMEBUFFER_BINDING,
        GL_RENDERBUFFER_BINDING, GL_DEBUG_GROUP_STACK_DEPTH, GL_DEBUG_OUTPUT, GL_BLEND,
        GL_RASTERIZER_DISCARD, GL_SCISSOR_TEST};
    GLint value;
    for (int index = 0; index < LENGTH(names); index++) {
        glGetIntegerv(names[index], &value);
        printf("%d ", value);
    }
    glGetQueryiv(GL_TIME_ELAPSED, GL_CURRENT_QUERY, &value);
    printf("%d %#x %d\n", value, eglQueryAPI(), eglGetCurrentContext() == current.handle);
}

static void bindings(void) {
    start(CORE, 0);
    print_bindings();
    glUseProgram(program("plain", 0));
    work();
    print_bindings();
    glActiveTexture(GL_TEXTURE3);
    framebuffer("target", SIDE);
    buffer(GL_COPY_READ_BUFFER, 64, 0);
    buffer(GL_COPY_WRITE_BUFFER, 64, 0);
    buffer(GL_QUERY_BUFFER, 64, 0);
    work();
    print_bindings();
    show();
}

// While one is bound, the address given for a query's result is an offset into it.
static void query_buffer(void) {
    GLuint before[1024], after[1024], query;
    memset(before, 0x5a, sizeof before);
    start(CORE, 0);
    buffer(GL_QUERY_BUFFER, sizeof before, before);
    glUseProgram(program("plain", 0));
    work();
    glGenQueries(1, &query);
    glBeginQuery(GL_SAMPLES_PASSED, query);
    draw(2);
    glEndQuery(GL_SAMPLES_PASSED);
    work();
    glGetQueryObjectuiv(query, GL_QUERY_RESULT, (GLuint *)8);
    before[2] = 2 * SIDE * SIDE;
    glGetBufferSubData(GL_QUERY_BUFFER, 0, sizeof after, after);
    CHECK(!memcmp(before, after, sizeof after));
    show();
}

int main(int count, char **words) {
    SCENARIO(errors);
    SCENARIO(messages);
    SCENARIO(bindings);
    SCENARIO(query_buffer);
    return 2;
}
