// Windows and contexts from GLX.
#include <GL/glx.h>

#define GLX(function) ((__typeof__(&function))glXGetProcAddress((const GLubyte *)#function))

static Display *server;
static GLXFBConfig config;
static XVisualInfo *visual;
static Window window;

static void open_window(void) {
    int count, wanted[] = {GLX_DOUBLEBUFFER, True, GLX_RED_SIZE, 8, None};
    CHECK(server = XOpenDisplay(0));
    config = *glXChooseFBConfig(server, DefaultScreen(server), wanted, &count);
    visual = glXGetVisualFromFBConfig(server, config);
    Window root = DefaultRootWindow(server);
    XSetWindowAttributes set = {.colormap = XCreateColormap(server, root, visual->visual, 0)};
    window = XCreateWindow(server, root, 0, 0, SIDE, SIDE, 0, visual->depth, InputOutput,
                           visual->visual, CWColormap | CWBorderPixel, &set);
    XMapWindow(server, window);
}

static GLuint named(const char *text) {
    GLuint name = program(0, 0);
    GLX(glObjectLabel)(GL_PROGRAM, name, -1, text);
    return name;
}

static GLXContext start_in_window(void) {
    open_window();
    GLXContext context = glXCreateContext(server, visual, 0, True);
    CHECK(glXMakeCurrent(server, window, context));
    prepare();
    draw_with(named("shared"), 1);
    show();
    return context;
}

// Three contexts made in three ways, with a frame each.
static void contexts(void) {
    GLint shared;
    GLXContext first = start_in_window();
    glGetIntegerv(GL_CURRENT_PROGRAM, &shared);
    glXSwapBuffers(server, window);

    int core[] = {GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_MINOR_VERSION_ARB, 3, None};
    PFNGLXCREATECONTEXTATTRIBSARBPROC create_with =
        (void *)glXGetProcAddressARB((const GLubyte *)"glXCreateContextAttribsARB");
    GLXContext second = create_with(server, config, first, True, core);
    CHECK(glXMakeContextCurrent(server, window, window, second));
    prepare();
    glUseProgram(shared);
    for (int left = 2; left--;) GLX(glDrawArrays)(GL_TRIANGLES, 0, 3);
    show();
    GLX(glXSwapBuffers)(server, window);

    GLXContext alone = glXCreateNewContext(server, config, GLX_RGBA_TYPE, 0, True);
    CHECK(GLX(glXMakeCurrent)(server, window, alone));
    prepare();
    draw_with(named("own"), 3);
    show();
    ((__typeof__(&glXSwapBuffers))dlsym(RTLD_DEFAULT, "glXSwapBuffers"))(server, window);
    printf("%d\n", glXGetProcAddress((const GLubyte *)"nothing") != 0);
    CHECK(glXMakeCurrent(server, None, 0));
    glXDestroyContext(server, alone);
    XCloseDisplay(server);
}

static void destroyed_while_current(void) {
    GLXContext context = start_in_window();
    glXDestroyContext(server, context);
    draw(20);
    CHECK(glXMakeCurrent(server, None, 0));
    XCloseDisplay(server);
}

// The driver frees the context with the display, so any later call into it can crash.
static void closed_while_current(void) {
    start_in_window();
    draw(20);
    XCloseDisplay(server);
}

int main(int count, char **words) {
    SCENARIO(contexts);
    SCENARIO(destroyed_while_current);
    SCENARIO(closed_while_current);
    return 2;
}
