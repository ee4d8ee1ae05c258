// Links to no GL library, and opens them itself.
#include <sys/mman.h>

#pragma weak glDrawArrays
#pragma weak eglSwapBuffers

static void look(void *library) {
    const char *names[] = {"glDrawArrays", "glBegin", "glDrawArraysEXT", "glDrawMeshTasksEXT",
                           "glNothing", "eglSwapBuffers", "eglSwapBuffersWithDamageKHR",
                           "eglGetProcAddress", "glXSwapBuffers", "glXGetProcAddress"};
    for (int index = 0; index < LENGTH(names); index++) {
        int found = dlsym(library, names[index]) != 0;
        printf("%d%d ", found, dlerror() != 0);
    }
    puts("");
}

static void absent(void) {
    printf("%d %d\n", glDrawArrays != 0, eglSwapBuffers != 0);
    look(RTLD_DEFAULT);
    look(RTLD_NEXT);
    void *egl = dlopen("libEGL.so.1", RTLD_NOW);
    CHECK(egl);
    look(egl);
    look(dlopen("libGLESv2.so.2", RTLD_NOW));
    look(RTLD_DEFAULT);
    look(dlopen("libOpenGL.so.0", RTLD_NOW | RTLD_GLOBAL));
    look(RTLD_DEFAULT);
    look(RTLD_NEXT);
    __typeof__(&eglGetProcAddress) look_up = dlsym(egl, "eglGetProcAddress");
    const char *names[] = {"", "nothing", "eglNothing", "glNothing", "eglSwapBuffersWithDamageEXT",
                           "cuLaunchKernel", "clFinish"};
    for (int index = 0; index < LENGTH(names); index++) printf("%d ", look_up(names[index]) != 0);
    puts("");
}

#define EGL(function) ((__typeof__(&function))dlsym(egl, #function))
#define GL(function) ((__typeof__(&function))EGL(eglGetProcAddress)(#function))

static void draw_once(void *egl) {
    EGLint size[] = {EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE}, count;
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT,
                       EGL_RED_SIZE, 8, EGL_NONE};
    EGLenum platform = EGL_PLATFORM_SURFACELESS_MESA;
    EGLDeviceEXT device = 0;
    EGLConfig config;
    GLuint pixel;
    if (!getenv("LIBGL_ALWAYS_SOFTWARE")) {
        PFNEGLQUERYDEVICESEXTPROC list = (void *)EGL(eglGetProcAddress)("eglQueryDevicesEXT");
        NEED(list && list(1, &device, &count) && count);
        platform = EGL_PLATFORM_DEVICE_EXT;
    }
    display = EGL(eglGetPlatformDisplay)(platform, device, 0);
    NEED(EGL(eglInitialize)(display, 0, 0) && EGL(eglBindAPI)(EGL_OPENGL_API));
    CHECK(EGL(eglChooseConfig)(display, wanted, &config, 1, &count) && count);
    EGLContext context = EGL(eglCreateContext)(display, config, 0, 0);
    EGLSurface surface = EGL(eglCreatePbufferSurface)(display, config, size);
    CHECK(EGL(eglMakeCurrent)(display, surface, surface, context));
    GL(glClear)(GL_COLOR_BUFFER_BIT);
    for (int left = 3; left--;) GL(glRecti)(-1, -1, 1, 1);
    GL(glReadPixels)(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &pixel);
    printf("%x %#x\n", pixel, GL(glGetError)());
    CHECK(EGL(eglSwapBuffers)(display, surface));
    CHECK(EGL(eglMakeCurrent)(display, 0, 0, 0));
    CHECK(EGL(eglTerminate)(display) && EGL(eglReleaseThread)());
}

static void reloaded(void) {
    for (int turn = 0; turn < 20; turn++) {
        void *egl = dlopen("libEGL.so.1", RTLD_NOW);
        CHECK(egl);
        draw_once(egl);
        Dl_info old;
        int was_found = dladdr(dlsym(egl, "eglQueryString"), &old);
        CHECK(was_found && !dlclose(egl));
        printf("%s\n", dladdr(old.dli_saddr, &(Dl_info){0}) ? "still loaded" : "unloaded");
        // If it was unloaded, it must come back elsewhere, so that a pointer kept from it is wrong.
        mmap(old.dli_fbase, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
}

// With the function below exported, the program passes for a Vulkan driver.
static void once(void) {
    void *egl = dlopen("libEGL.so.1", RTLD_NOW);
    CHECK(egl);
    draw_once(egl);
}

void vk_icdGetInstanceProcAddr(void) {}

int main(int count, char **words) {
    SCENARIO(absent);
    SCENARIO(reloaded);
    SCENARIO(once);
    return 2;
}
