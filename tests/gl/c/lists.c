// Display lists. Each debug group holds one way to use them.

#define GROUP(text) for (int once = (push(text), 1); once; once = 0, glPopDebugGroup(), show())
#define LIST(name, mode) for (int once = (glNewList(name, mode), 1); once; once = 0, glEndList())

static void vertices(void) {
    for (int index = 0; index < 3; index++) glVertex2fv(&corners[2 * index]);
}

static void three_draws(void) {
    draw(1);
    glRecti(-1, -1, 1, 1);
    glBegin(GL_TRIANGLES);
    vertices();
    glEnd();
}

static void compiled(void) {
    start(COMPATIBILITY, 0);
    glUseProgram(program("plain", 0));
    GROUP("compile") LIST(1, GL_COMPILE) three_draws(), glClear(GL_DEPTH_BUFFER_BIT);
    GROUP("compile a call") LIST(2, GL_COMPILE) glCallList(1), glFinish();
    GROUP("compile and execute") LIST(3, GL_COMPILE_AND_EXECUTE) three_draws(), glCallList(1);
    // A marker that was compiled into a list would be written again here.
    GROUP("call") for (int turn = 0; turn < 15; turn++) glCallList(1 + turn % 3);
    GROUP("after a failed start") {
        glNewList(0, GL_COMPILE);
        CHECK(glGetError() == GL_INVALID_VALUE);
        draw(2);
    }
}

static void unbalanced(void) {
    enum { BEGIN = 1, VERTICES, END };
    start(COMPATIBILITY, 0);
    glUseProgram(program("plain", 0));
    LIST(BEGIN, GL_COMPILE) glBegin(GL_TRIANGLES);
    LIST(VERTICES, GL_COMPILE) vertices();
    LIST(END, GL_COMPILE) glEnd();
    GROUP("before") draw(2);
    for (int turn = 0; turn < 3; turn++) {
        GROUP("inside") glBegin(GL_TRIANGLES), glCallList(VERTICES), glEnd();
        GROUP("begun by a list") glCallList(BEGIN), vertices(), glEnd();
        GROUP("ended by a list") glBegin(GL_TRIANGLES), vertices(), glCallList(END);
        GROUP("all by lists") glCallList(BEGIN), glCallList(VERTICES), glCallList(END);
        GROUP("after") draw(2);
    }
}

static void changing_program(void) {
    start(COMPATIBILITY, 0);
    GLuint first = program("first", 0), second = program("second", 1), third = program("third", 2);
    glUseProgram(first);
    LIST(1, GL_COMPILE) glUseProgram(second);
    LIST(2, GL_COMPILE) glCallList(1);
    GROUP("compiled") draw(1);
    glCallList(1);
    GROUP("called") draw(2);
    LIST(3, GL_COMPILE_AND_EXECUTE) glUseProgram(third);
    GROUP("executed") draw(3);
    glCallLists(1, GL_UNSIGNED_BYTE, (GLubyte[]){2});
    GROUP("nested") draw(4);
}

int main(int count, char **words) {
    SCENARIO(compiled);
    SCENARIO(unbalanced);
    SCENARIO(changing_program);
    return 2;
}
