// Each debug group draws once, with a program that was made or changed in some way.

static void draw_as(const char *group) {
    push(group);
    draw(1);
    glPopDebugGroup();
}

static void use_as(const char *group, GLuint program) {
    glUseProgram(program);
    draw_as(group);
}

static void sources(void) {
    start(CORE, 0);
    // The objects' numbers must not matter.
    if (getenv("SHIFT_NUMBERS")) program(0, 3);
    use_as("red", program(0, 0));
    use_as("red again", program(0, 0));
    use_as("green", program(0, 1));

    const char *red = fragment_source(0);
    GLuint vertex = shader(GL_VERTEX_SHADER, vertex_source);
    GLuint fragment = glCreateShader(GL_FRAGMENT_SHADER);
    glShaderSource(fragment, 2, (const char *[]){red, red + 20}, (GLint[]){20, -1});
    glCompileShader(fragment);
    GLuint changing = program_of(0, fragment, vertex);
    use_as("red in pieces", changing);
    glShaderSource(fragment, 1, (const char *[]){fragment_source(1)}, 0);
    glCompileShader(fragment);
    draw_as("red until relinked");
    linked(changing);
    draw_as("green when relinked");

    GLuint stripped = program_of(0, vertex, fragment);
    glDetachShader(changing, fragment);
    glDetachShader(stripped, vertex);
    glDetachShader(stripped, fragment);
    glDeleteShader(vertex);
    glDeleteShader(fragment);
    use_as("green without shaders", stripped);
    glDeleteProgram(stripped);
    draw_as("green when deleted");
    use_as("blue", program(0, 2));
    show();
}

static void labels(void) {
    start(COMPATIBILITY, 0);
    draw_as("none");
    GLuint named = program("first", 0);
    use_as("labelled", named);
    glUseProgram(123456);
    CHECK(glGetError() == GL_INVALID_VALUE);
    draw_as("after a failed use");
    glUseProgram(0);
    draw_as("none again");
    glDeleteProgram(named);
    // Drivers may give it the number of the deleted one.
    use_as("successor", program(0, 1));

    GLuint late = program(0, 2);
    glUseProgram(late);
    glObjectLabel(GL_PROGRAM, late, 4, "lateness");
    draw_as("labelled in use");
    GLuint vertex = shader(GL_VERTEX_SHADER, vertex_source);
    GLuint fragment = shader(GL_FRAGMENT_SHADER, fragment_source(3));
    label(GL_SHADER, vertex, "sky.vert");
    label(GL_SHADER, fragment, "sky.frag");
    use_as("labelled shaders", program_of(0, vertex, fragment));
    show();
}

static GLuint separable(int channel) {
    const char *source = fragment_source(channel);
    return glCreateShaderProgramv(GL_FRAGMENT_SHADER, 1, &source);
}

static void pipelines(void) {
    const char *source = "#version 310 es\nlayout(location = 0) in vec4 corner;"
                         "void main() { gl_Position = corner; }";
    GLuint objects[2];
    start(ES3, 0);
    GLuint vertex = glCreateShaderProgramv(GL_VERTEX_SHADER, 1, &source);
    glGenProgramPipelines(2, objects);
    for (int index = 0; index < 2; index++) {
        glUseProgramStages(objects[index], GL_VERTEX_SHADER_BIT, vertex);
        glUseProgramStages(objects[index], GL_FRAGMENT_SHADER_BIT, separable(2 * index));
    }
    glBindProgramPipeline(objects[0]);
    draw_as("red");
    glUseProgramStages(objects[0], GL_FRAGMENT_SHADER_BIT, separable(1));
    draw_as("green");
    use_as("overridden", program("whole", 3));
    use_as("green again", 0);
    glUseProgramStages(objects[0], GL_FRAGMENT_SHADER_BIT, separable(0));
    draw_as("red again");
    label(GL_PROGRAM_PIPELINE, objects[1], "piped");
    glBindProgramPipeline(objects[1]);
    draw_as("labelled");
    show();
}

static GLuint reloaded(GLuint original) {
    GLint length;
    GLenum format;
    glGetProgramiv(original, GL_PROGRAM_BINARY_LENGTH, &length);
    void *bytes = malloc(length);
    glGetProgramBinary(original, length, &length, &format, bytes);
    GLuint copy = glCreateProgram();
    glProgramBinary(copy, format, bytes, length);
    return copy;
}

static void binaries(void) {
    GLint formats;
    start(CORE, 0);
    glGetIntegerv(GL_NUM_PROGRAM_BINARY_FORMATS, &formats);
    NEED(formats);
    GLuint red = program(0, 0);
    use_as("red", reloaded(red));
    use_as("red again", reloaded(red));
    use_as("green", reloaded(program(0, 1)));
    GLuint named = reloaded(program(0, 2));
    label(GL_PROGRAM, named, "cached");
    use_as("labelled", named);
    show();
}

static void dispatch_spirv(const char *group, GLuint width) {
    const GLuint code[] = EMPTY_SPIRV(width);
    GLuint stage = glCreateShader(GL_COMPUTE_SHADER);
    glShaderBinary(1, &stage, GL_SHADER_BINARY_FORMAT_SPIR_V, code, sizeof code);
    LOOK_UP(glSpecializeShaderARB)(stage, "main", 0, 0, 0);
    glUseProgram(program_of(0, stage, 0));
    push(group);
    glDispatchCompute(1, 1, 1);
    glPopDebugGroup();
}

static void spirv(void) {
    start(CORE, 0);
    NEED(has("GL_ARB_gl_spirv"));
    dispatch_spirv("narrow", 1);
    dispatch_spirv("narrow again", 1);
    dispatch_spirv("wide", 8);
    show();
}

static void relabelled(void) {
    start(CORE, 0);
    GLuint only = program(0, 0);
    glUseProgram(only);
    for (int turn = 0; turn < 1000; turn++) {
        char text[16];
        snprintf(text, sizeof text, "object %d", turn);
        label(GL_PROGRAM, only, text);
        draw(1);
    }
    // The driver refuses this length, and we must not read that far either.
    glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, 0x7FFFFFFF, "x");
    CHECK(glGetError() == GL_INVALID_VALUE);
}

int main(int count, char **words) {
    SCENARIO(sources);
    SCENARIO(labels);
    SCENARIO(pipelines);
    SCENARIO(binaries);
    SCENARIO(spirv);
    SCENARIO(relabelled);
    return 2;
}
