// Headless contexts, small programs to draw with, and the printing of results.
#define _GNU_SOURCE
#define EGL_NO_X11
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(holds) ((holds) ? (void)0 : give_up(1, "not so: " #holds))
#define NEED(holds) ((holds) ? (void)0 : give_up(77, "the driver lacks this: " #holds))
#define LOOK_UP(function) ((__typeof__(&function))eglGetProcAddress(#function))
#define LENGTH(array) (int)(sizeof(array) / sizeof *(array))
// The first argument of the program names the function to run.
#define SCENARIO(function) if (!strcmp(words[1], #function)) return function(), 0

enum { SIDE = 16 };
typedef enum { CORE, COMPATIBILITY, ES1, ES2, ES3 } Profile;
typedef struct {
    Profile profile;
    EGLContext handle;
    EGLSurface surface;
} Context;

static EGLDisplay display;
static _Thread_local Context current;
static EGLint wants_debug;

static const float corners[] = {-1, -1, 3, -1, -1, 3};
// Every profile with shaders takes this version.
static const char vertex_source[] =
    "#version 100\nattribute vec4 corner; void main() { gl_Position = corner; }";

static void give_up(int status, const char *reason) {
    fprintf(stderr, "%s\n", reason);
    exit(status);
}

// Tells the test of commands that the report must have, in a row with these values.
#define EXPECT(count, format, ...) printf("expect %d " format "\n", count, ##__VA_ARGS__)

static inline void open_display(void) {
    if (getenv("LIBGL_ALWAYS_SOFTWARE")) {
        display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, 0, 0);
        CHECK(eglInitialize(display, 0, 0));
        return;
    }
    PFNEGLQUERYDEVICESEXTPROC list = (void *)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT devices[32];
    EGLint count = 0, index = 0;
    NEED(list && list(LENGTH(devices), devices, &count));
    do {
        NEED(index < count);
        display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, devices[index++], 0);
    } while (!eglInitialize(display, 0, 0));
}

static inline Context create(Profile profile, EGLContext shared) {
    static const struct { EGLint type, major, minor, mask; } kinds[] = {
        [CORE] = {EGL_OPENGL_BIT, 4, 5, EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT},
        [COMPATIBILITY] = {EGL_OPENGL_BIT, 4, 5, EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT},
        [ES1] = {EGL_OPENGL_ES_BIT, 1, 1},
        [ES2] = {EGL_OPENGL_ES2_BIT, 2, 0},
        [ES3] = {EGL_OPENGL_ES3_BIT, 3, 1},
    };
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, kinds[profile].type,
                       EGL_ALPHA_SIZE, 8, EGL_DEPTH_SIZE, 24, EGL_STENCIL_SIZE, 8, EGL_NONE};
    EGLint attributes[] = {
        EGL_CONTEXT_MAJOR_VERSION, kinds[profile].major,
        EGL_CONTEXT_MINOR_VERSION, kinds[profile].minor,
        EGL_CONTEXT_FLAGS_KHR, wants_debug ? EGL_CONTEXT_OPENGL_DEBUG_BIT_KHR : 0,
        profile < ES1 ? EGL_CONTEXT_OPENGL_PROFILE_MASK : EGL_NONE, kinds[profile].mask, EGL_NONE};
    EGLint size[] = {EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE}, count = 0;
    EGLConfig config;
    if (!display) open_display();
    NEED(eglBindAPI(profile < ES1 ? EGL_OPENGL_API : EGL_OPENGL_ES_API));
    NEED(eglChooseConfig(display, wanted, &config, 1, &count) && count);
    Context context = {profile, eglCreateContext(display, config, shared, attributes),
                       eglCreatePbufferSurface(display, config, size)};
    NEED(context.handle && context.surface);
    return context;
}

static inline void enter(Context context) {
    CHECK(eglBindAPI(context.profile < ES1 ? EGL_OPENGL_API : EGL_OPENGL_ES_API));
    CHECK(eglMakeCurrent(display, context.surface, context.surface, context.handle));
    current = context;
}

static inline void leave(void) { CHECK(eglMakeCurrent(display, 0, 0, 0)); }

static inline GLuint buffer(GLenum target, size_t size, const void *data) {
    GLuint name;
    glGenBuffers(1, &name);
    glBindBuffer(target, name);
    glBufferData(target, size, data, GL_STATIC_DRAW);
    return name;
}

// Draws add up, so the pixels show one that was lost or repeated.
static inline void prepare(void) {
    if (current.profile != ES2) {
        GLuint array;
        LOOK_UP(glGenVertexArrays)(1, &array);
        LOOK_UP(glBindVertexArray)(array);
    }
    buffer(GL_ARRAY_BUFFER, sizeof corners, corners);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, 0);
    glEnableVertexAttribArray(0);
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE);
    glClear(GL_COLOR_BUFFER_BIT);
}

// Makes a context current and ready to draw, with one clear.
static inline Context start(Profile profile, EGLContext shared) {
    enter(create(profile, shared));
    prepare();
    return current;
}

static inline int has(const char *extension) {
    GLint count = 0;
    glGetIntegerv(GL_NUM_EXTENSIONS, &count);
    while (count--) {
        if (!strcmp((char *)LOOK_UP(glGetStringi)(GL_EXTENSIONS, count), extension)) return 1;
    }
    return 0;
}

static inline void label(GLenum type, GLuint name, const char *text) {
    PFNGLOBJECTLABELPROC function =
        (void *)eglGetProcAddress(current.profile < ES1 ? "glObjectLabel" : "glObjectLabelKHR");
    function(type, name, -1, text);
}

static inline void push(const char *text) {
    glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, text);
}

static inline GLuint shader(GLenum stage, const char *source) {
    GLuint name = glCreateShader(stage);
    glShaderSource(name, 1, &source, 0);
    glCompileShader(name);
    return name;
}

static inline GLuint linked(GLuint program) {
    GLint is_linked = 0;
    char log[1000] = "";
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
    glGetProgramInfoLog(program, sizeof log, 0, log);
    if (!is_linked) give_up(1, log);
    return program;
}

// Either shader may be 0, and so may the label.
static inline GLuint program_of(const char *text, GLuint first, GLuint second) {
    GLuint program = glCreateProgram();
    if (first) glAttachShader(program, first);
    if (second) glAttachShader(program, second);
    glBindAttribLocation(program, 0, "corner");
    if (text) label(GL_PROGRAM, program, text);
    return linked(program);
}

// Adds 1 to one of the four channels.
static inline const char *fragment_source(int channel) {
#define ADDING(part) \
    "#version 100\nvoid main() { gl_FragColor = vec4(0); gl_FragColor." #part " = 1. / 255.; }"
    return (const char *[]){ADDING(r), ADDING(g), ADDING(b), ADDING(a)}[channel % 4];
}

static inline GLuint program(const char *text, int channel) {
    GLuint vertex = shader(GL_VERTEX_SHADER, vertex_source);
    return program_of(text, vertex, shader(GL_FRAGMENT_SHADER, fragment_source(channel)));
}

static inline void draw(int times) {
    while (times--) glDrawArrays(GL_TRIANGLES, 0, 3);
}

static inline void draw_with(GLuint program, int times) {
    glUseProgram(program);
    draw(times);
}

static inline GLuint texture(int side) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(GL_TEXTURE_2D, name);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                 calloc(side * side, 4));
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    return name;
}

// It is left bound.
static inline GLuint framebuffer(const char *text, int side) {
    GLuint name;
    glGenFramebuffers(1, &name);
    glBindFramebuffer(GL_FRAMEBUFFER, name);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture(side), 0);
    if (text) label(GL_FRAMEBUFFER, name, text);
    return name;
}

// Prints a pixel and a hash of them all. No error may be waiting.
static inline void show(void) {
    unsigned pixels[SIDE * SIDE] = {0}, hash = 0;
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    for (int index = 0; index < LENGTH(pixels); index++) hash = hash * 31 + pixels[index];
    printf("pixel %08x of %08x\n", pixels[0], hash);
    GLenum error = glGetError();
    if (error) fprintf(stderr, "error %#x\n", error), exit(1);
}

static inline pthread_t spawn(void *function(void *), void *argument) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, 0, function, argument));
    return thread;
}
