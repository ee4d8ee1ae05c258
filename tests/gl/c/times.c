// A costly command and a cheap one. Each is first timed alone, by the program's own clock, and then
// given back to back with the other.
#include <time.h>

enum { TURNS = 3, TARGET = 128 };
#define SPIN "float spin(float x) { for (int i = 0; i < rounds; i++) x = sin(x) + .5; return x; }"

static int is_compute;

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static GLuint spinner(const char *name) {
    const char *fragment = "#version 330\nuniform int rounds; out vec4 colour;" SPIN
                           "void main() { colour = vec4(spin(gl_FragCoord.x)); }";
    const char *compute = "#version 430\nuniform int rounds; layout(local_size_x = 64) in;"
                          "buffer Sums { float sums[]; };" SPIN
                          "void main() { sums[gl_LocalInvocationIndex] = spin(sums[64]); }";
    const char *vertex = "#version 330\nin vec4 corner; void main() { gl_Position = corner; }";
    if (is_compute) return program_of(name, shader(GL_COMPUTE_SHADER, compute), 0);
    return program_of(name, shader(GL_VERTEX_SHADER, vertex), shader(GL_FRAGMENT_SHADER, fragment));
}

static void run(GLuint program, int rounds) {
    glUseProgram(program);
    glUniform1i(glGetUniformLocation(program, "rounds"), rounds);
    if (is_compute) glDispatchCompute(TARGET * TARGET / 64, 1, 1);
    else draw(1);
}

static double alone_ns(GLuint program, int rounds) {
    glFinish();
    double begun = now_ns();
    run(program, rounds);
    glFinish();
    return now_ns() - begun;
}

// Each frame has many draws that cost next to nothing, and the program mostly sleeps.
static void trifles(void) {
    start(CORE, 0);
    GLuint tiny = program("tiny", 0);
    for (int frame = 0; frame < 40; frame++) {
        draw_with(tiny, 1000);
        glFinish();
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, 0);
    }
}

// The program's own time passes between the vertices.
static void slow_vertices(void) {
    start(COMPATIBILITY, 0);
    for (int turn = 0; turn < 5; turn++) {
        glBegin(GL_TRIANGLES);
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, 0);
        for (int index = 0; index < 3; index++) glVertex2fv(&corners[2 * index]);
        glEnd();
    }
    glFinish();
}

int main(int count, char **words) {
    SCENARIO(trifles);
    SCENARIO(slow_vertices);
    is_compute = !strcmp(words[1], "dispatch");
    start(CORE, 0);
    framebuffer(0, TARGET);
    glViewport(0, 0, TARGET, TARGET);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer(GL_SHADER_STORAGE_BUFFER, 512, 0));
    GLuint trial = spinner("trial"), heavy = spinner("heavy"), light = spinner("light");
    // These compile the shaders.
    alone_ns(trial, 1), alone_ns(heavy, 1), alone_ns(light, 1);
    int rounds = 256;
    for (double took; (took = alone_ns(trial, rounds)) < 15e6;) rounds *= took < 3e6 ? 4 : 2;
    push("alone");
    for (int turn = 0; turn < TURNS; turn++) printf("took %.0f\n", alone_ns(heavy, rounds));
    glPopDebugGroup();
    push("together");
    double begun = now_ns();
    for (int turn = 0; turn < TURNS; turn++) run(light, 1), run(heavy, rounds), run(light, 1);
    glFinish();
    printf("took %.0f\n", now_ns() - begun);
    glPopDebugGroup();
    CHECK(!glGetError());
    return 0;
}
