// The program's own queries, beside the probe's.

static GLuint64 result(GLuint query) {
    GLuint64 value = 0;
    glGetQueryObjectui64v(query, GL_QUERY_RESULT, &value);
    return value;
}

static void open_round_draws(void) {
    enum { ELAPSED, SAMPLES, PRIMITIVES, BEFORE, AFTER, QUERIES };
    GLuint queries[QUERIES];
    start(CORE, 0);
    glUseProgram(program("plain", 0));
    for (int turn = 1; turn <= 10; turn++) {
        GLint open;
        glGenQueries(QUERIES, queries);
        glQueryCounter(queries[BEFORE], GL_TIMESTAMP);
        glBeginQuery(GL_TIME_ELAPSED, queries[ELAPSED]);
        glBeginQuery(GL_SAMPLES_PASSED, queries[SAMPLES]);
        glBeginQuery(GL_PRIMITIVES_GENERATED, queries[PRIMITIVES]);
        draw(turn);
        glGetQueryiv(GL_TIME_ELAPSED, GL_CURRENT_QUERY, &open);
        CHECK(open == queries[ELAPSED]);
        glEndQuery(GL_PRIMITIVES_GENERATED);
        glEndQuery(GL_SAMPLES_PASSED);
        glEndQuery(GL_TIME_ELAPSED);
        glQueryCounter(queries[AFTER], GL_TIMESTAMP);
        CHECK(result(queries[SAMPLES]) == turn * SIDE * SIDE);
        CHECK(result(queries[PRIMITIVES]) == turn);
        CHECK(result(queries[ELAPSED]) > 0 && result(queries[ELAPSED]) < 100e9);
        CHECK(result(queries[BEFORE]) > 0 && result(queries[AFTER]) >= result(queries[BEFORE]));
        glDeleteQueries(QUERIES, queries);
    }
    show();
}

static void conditional(void) {
    GLuint query;
    start(CORE, 0);
    GLuint tested = program("tested", 0), depending = program("depending", 1);
    glGenQueries(1, &query);
    for (int turn = 0; turn < 6; turn++) {
        glBeginQuery(GL_ANY_SAMPLES_PASSED, query);
        draw_with(tested, turn % 2);
        glEndQuery(GL_ANY_SAMPLES_PASSED);
        glBeginConditionalRender(query, GL_QUERY_WAIT);
        draw_with(depending, 5);
        glEndConditionalRender();
    }
    show();
}

enum { NAMES = 5000 };

static int count_queries(void) {
    int count = 0;
    for (GLuint name = 1; name <= NAMES; name++) count += glIsQuery(name);
    return count;
}

// The compatibility profile lets a program choose any name, also one that the probe has taken.
static void never_generated(void) {
    static GLuint names[NAMES];
    for (int index = 0; index < NAMES; index++) names[index] = index + 1;
    start(COMPATIBILITY, 0);
    draw_with(program("plain", 0), 20);
    CHECK(count_queries() == 0);
    for (GLuint name = 1; name <= NAMES; name++) {
        GLuint value;
        glGetQueryObjectuiv(name, GL_QUERY_RESULT_AVAILABLE, &value);
        CHECK(glGetError() == GL_INVALID_OPERATION);
    }
    glDeleteQueries(NAMES, names);
    draw(20);
    for (GLuint name = 1; name <= NAMES; name++) {
        glBeginQuery(GL_SAMPLES_PASSED, name);
        draw(name % 100 == 1);
        glEndQuery(GL_SAMPLES_PASSED);
    }
    draw(20);
    CHECK(count_queries() == NAMES);
    for (GLuint name = 1; name <= NAMES; name++) {
        CHECK(result(name) == (name % 100 == 1) * SIDE * SIDE);
    }
    glDeleteQueries(NAMES, names);
    draw(20);
    CHECK(count_queries() == 0);
    show();
}

// Here no earlier call warns the probe that its names are wanted.
static void taken_at_once(void) {
    start(COMPATIBILITY, 0);
    draw_with(program("plain", 0), 20);
    for (GLuint name = 1; name <= 100; name++) {
        if (name % 2) {
            glQueryCounter(name, GL_TIMESTAMP);
            draw(1);
        } else {
            glBeginQuery(GL_SAMPLES_PASSED, name);
            draw(1);
            glEndQuery(GL_SAMPLES_PASSED);
        }
        printf("%#x ", glGetError());
    }
    for (GLuint name = 2; name <= 100; name += 2) CHECK(result(name) == SIDE * SIDE);
    show();
}

int main(int count, char **words) {
    SCENARIO(open_round_draws);
    SCENARIO(conditional);
    SCENARIO(never_generated);
    SCENARIO(taken_at_once);
    return 2;
}
