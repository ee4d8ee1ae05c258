// Kinds of context, and threads that use them.

static void profiles(void) {
    const char *names[] = {"core", "compatibility", [ES2] = "es2", "es3"};
    for (Profile profile = CORE; profile <= ES3; profile++) {
        if (!names[profile]) continue;
        start(profile, 0);
        draw_with(program(names[profile], profile), 10 + profile);
        show();
    }
}

static void es2(void) {
    start(ES2, 0);
    puts((char *)glGetString(GL_VERSION));
    draw_with(program("plain", 0), 10);
    show();
}

static void core_3_2(void) {
    EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2, EGL_NONE};
    open_display();
    CHECK(eglBindAPI(EGL_OPENGL_API));
    enter((Context){CORE, eglCreateContext(display, EGL_NO_CONFIG_KHR, 0, version)});
    framebuffer(0, SIDE);
    glViewport(0, 0, SIDE, SIDE);
    prepare();
    draw_with(program("plain", 0), 10);
    show();
}

static void es1(void) {
    enter(create(ES1, 0));
    glClear(GL_COLOR_BUFFER_BIT);
    glVertexPointer(2, GL_FLOAT, 0, corners);
    glEnableClientState(GL_VERTEX_ARRAY);
    draw(10);
    show();
}

enum { THREADS = 4 };
static pthread_barrier_t barrier;
static Context root;
static GLuint shared_program;

// Even threads share the root's program. Odd ones have their own, which may have its number.
static void *work(void *argument) {
    long index = (long)argument;
    start(CORE, index % 2 ? 0 : root.handle);
    glUseProgram(index % 2 ? program(index == 1 ? "own 1" : "own 3", 1) : shared_program);
    pthread_barrier_wait(&barrier);
    for (int turn = 0; turn < 10; turn++) draw(index + 2), glFlush();
    glFinish();
    for (int turn = 0; turn < THREADS; turn++) {
        if (turn == index) show();
        pthread_barrier_wait(&barrier);
    }
    leave();
    return 0;
}

static void threads(void) {
    pthread_t workers[THREADS];
    root = start(CORE, 0);
    draw_with(shared_program = program("shared", 0), 1);
    show();
    pthread_barrier_init(&barrier, 0, THREADS);
    for (long index = 0; index < THREADS; index++) workers[index] = spawn(work, (void *)index);
    for (int index = 0; index < THREADS; index++) pthread_join(workers[index], 0);
}

static void outliving_the_maker(void) {
    Context maker = start(CORE, 0), heir = create(CORE, maker.handle);
    GLuint named = program("named", 0), nameless = program(0, 1);
    draw_with(nameless, 1);
    show();
    enter(heir);
    CHECK(eglDestroyContext(display, maker.handle));
    start(CORE, heir.handle);
    draw_with(named, 2);
    draw_with(nameless, 3);
    show();
}

// The program and the open group stay with the context.
static void *take_a_turn(void *unused) {
    enter(root);
    draw(5);
    show();
    leave();
    return 0;
}

static void moving(void) {
    root = start(CORE, 0);
    glUseProgram(program("plain", 0));
    push("moved");
    glFinish();
    leave();
    for (int turn = 0; turn < 4; turn++) {
        pthread_join(spawn(take_a_turn, 0), 0);
        take_a_turn(0);
    }
    // With no context these do nothing.
    draw(3);
}

int main(int count, char **words) {
    SCENARIO(profiles);
    SCENARIO(es2);
    SCENARIO(core_3_2);
    SCENARIO(es1);
    SCENARIO(threads);
    SCENARIO(outliving_the_maker);
    SCENARIO(moving);
    return 2;
}
