// A seeded mix of commands on several contexts. The program prints how many there were of each
// kind, name, label, framebuffer and frame.

enum { CONTEXTS = 3, FRAMES = 8, PROGRAMS = 5, TARGETS = 3, COMMANDS_PER_FRAME = 250 };
// A label is a set of these, which nest in this order.
enum { OUTER = 1, INNER = 2, LABELS = 4, CLEAR = PROGRAMS };
static const char *const paths[] = {"", "outer", "inner", "outer/inner"};
static const char *const names[] = {"a", "b", "c", "d", "e", "glClear"};
static const char *const targets[] = {"default framebuffer", "near", "far"};

static _Atomic int counts[PROGRAMS + 1][LABELS][TARGETS][FRAMES];
static GLuint programs[PROGRAMS];
static Context root;
static pthread_barrier_t barrier;
static unsigned first_seed;

static void *work(void *argument) {
#define PICK(bound) (rand_r(&seed) / 7 % (bound))
    long index = (long)argument;
    unsigned seed = first_seed * CONTEXTS + index;
    int name = 0, path = 0, target = 0;
    start(CORE, root.handle);
    counts[CLEAR][0][0][0]++;
    GLuint objects[] = {0, framebuffer(targets[1], SIDE), framebuffer(targets[2], SIDE)};
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glUseProgram(programs[name]);
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int left = COMMANDS_PER_FRAME; left--;) {
            if (PICK(4) == 0) glUseProgram(programs[name = PICK(PICK(3) ? 2 : PROGRAMS)]);
            if (PICK(20) == 0) glBindFramebuffer(GL_FRAMEBUFFER, objects[target = PICK(TARGETS)]);
            if (PICK(10) == 0) {
                for (; path; path &= path - 1) glPopDebugGroup();
                path = PICK(LABELS);
                if (path & OUTER) push(paths[OUTER]);
                if (path & INNER) push(paths[INNER]);
            }
            int is_clear = PICK(15) == 0, instances = 1 << PICK(PICK(5) ? 1 : 6);
            if (is_clear) glClear(GL_COLOR_BUFFER_BIT);
            else glDrawArraysInstanced(GL_TRIANGLES, 0, 3, instances);
            counts[is_clear ? CLEAR : name][path][target][frame]++;
            if (PICK(40) == 0) glFlush();
            if (PICK(200) == 0) glFinish();
            if (PICK(300) == 0) usleep(3000);
        }
        // The contexts take turns to end the frame, while the others rest.
        pthread_barrier_wait(&barrier);
        if (frame % CONTEXTS == index) show(), CHECK(eglSwapBuffers(display, current.surface));
        pthread_barrier_wait(&barrier);
    }
    glFinish();
    leave();
    return 0;
}

int main(int count, char **words) {
    pthread_t workers[CONTEXTS];
    first_seed = atoi(words[1]);
    enter(root = create(CORE, 0));
    for (int name = 0; name < PROGRAMS; name++) programs[name] = program(names[name], name);
    glFinish();
    pthread_barrier_init(&barrier, 0, CONTEXTS);
    for (long index = 0; index < CONTEXTS; index++) workers[index] = spawn(work, (void *)index);
    for (int index = 0; index < CONTEXTS; index++) pthread_join(workers[index], 0);
    for (int name = 0; name <= CLEAR; name++) {
        for (int path = 0; path < LABELS; path++) {
            for (int target = 0; target < TARGETS; target++) {
                for (int frame = 0; frame < FRAMES; frame++) {
                    int given = counts[name][path][target][frame];
                    if (!given) continue;
                    EXPECT(given, "%s|%s|%s|%d", names[name], paths[path], targets[target], frame);
                }
            }
        }
    }
    return 0;
}
