// Three OpenGL dispatches, in a scope of the C library.
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <gnu/libc-version.h>
#include <gputime.h>
#include <stdio.h>

int main(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, 0, 0);
    EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, EGL_NONE};
    if (!eglInitialize(display, 0, 0) || !eglBindAPI(EGL_OPENGL_API)) return 1;
    if (!eglMakeCurrent(display, 0, 0, eglCreateContext(display, 0, 0, version))) return 2;
    const char *source = "#version 450\nlayout(local_size_x = 1) in; void main() {}";
    glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source));
    gputime_scope_push("old");
    for (int turn = 0; turn < 3; turn++) glDispatchCompute(1, 1, 1);
    gputime_scope_pop();
    glFinish();
    puts(gnu_get_libc_version());
    return 0;
}
