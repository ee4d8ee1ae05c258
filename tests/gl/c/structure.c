// Debug groups, frames and framebuffers.

static void groups(void) {
    start(ES3, 0);
    draw_with(program("plain", 0), 1);
    push("scene");
    draw(2);
    PFNGLPUSHDEBUGGROUPPROC push_khr = (void *)eglGetProcAddress("glPushDebugGroupKHR");
    push_khr(GL_DEBUG_SOURCE_THIRD_PARTY, 1, 3, "skyline");
    draw(3);
    eglGetProcAddress("glPopDebugGroupKHR")();
    draw(4);
    glPopDebugGroup();
    glPopDebugGroup();
    CHECK(glGetError() == GL_STACK_UNDERFLOW);
    draw(5);
    // A group belongs to its context.
    push("first");
    Context first = current;
    show();
    start(ES3, 0);
    draw_with(program("plain", 1), 7);
    show();
    enter(first);
    draw(8);
    glPopDebugGroup();
    show();
}

// Programs call these whether or not the driver lists the extension.
static void markers(void) {
    start(COMPATIBILITY, 0);
    LOOK_UP(glPushGroupMarkerEXT)(0, "outer");
    draw_with(program("plain", 0), 2);
    LOOK_UP(glPushGroupMarkerEXT)(5, "innermost");
    draw(3);
    LOOK_UP(glPopGroupMarkerEXT)();
    LOOK_UP(glPopGroupMarkerEXT)();
    draw(1);
    printf("%#x\n", glGetError());
    show();
}

// Frame N has N + 1 draws.
static void swaps(void) {
    const char *parts[] = {"", "eglSwapBuffersWithDamageKHR", "eglSwapBuffersWithDamageEXT"};
    start(CORE, 0);
    glUseProgram(program("plain", 0));
    for (int frame = 0; frame < 6; frame++) {
        PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC swap_part = (void *)eglGetProcAddress(parts[frame % 3]);
        draw(frame + 1);
        if (swap_part) CHECK(swap_part(display, current.surface, (EGLint[]){0, 0, 1, 1}, 1));
        else CHECK(eglSwapBuffers(display, current.surface));
    }
    show();
}

static void steps(void) {
    start(CORE, 0);
    glUseProgram(program("plain", 0));
    for (int frame = 0; frame < 6; frame++) {
        push("step");
        push("part");
        draw(frame);
        glPopDebugGroup();
        draw(1);
        glPopDebugGroup();
    }
    show();
}

static void passes(void) {
    start(CORE, 0);
    glUseProgram(program("plain", 0));
    GLuint shadow = framebuffer("shadow map", SIDE), nameless = framebuffer(0, SIDE);
    EXPECT(1, "clear|default framebuffer");
    for (int turn = 0; turn < 3; turn++) {
        glBindFramebuffer(GL_FRAMEBUFFER, shadow);
        glClear(GL_COLOR_BUFFER_BIT);
        draw(2);
        glBindFramebuffer(GL_DRAW_FRAMEBUFFER, nameless);
        draw(3);
        glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
        draw(1);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        draw(5);
    }
    EXPECT(3, "clear|shadow map");
    EXPECT(6, "draw|shadow map");
    EXPECT(12, "draw|framebuffer %u", nameless);
    // Deleting the bound framebuffer binds the default one.
    glBindFramebuffer(GL_FRAMEBUFFER, shadow);
    glDeleteFramebuffers(1, &shadow);
    draw(1);
    EXPECT(16, "draw|default framebuffer");
    // This one may get the deleted one's number.
    EXPECT(7, "draw|framebuffer %u", framebuffer(0, SIDE));
    draw(7);
    show();
}

int main(int count, char **words) {
    SCENARIO(groups);
    SCENARIO(markers);
    SCENARIO(swaps);
    SCENARIO(steps);
    SCENARIO(passes);
    return 2;
}
