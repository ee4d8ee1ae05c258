// Calls each function that is a command, in a debug group of its own.

// Twice, since a first call takes another path through the probe.
#define CASE(kind, name, group, call) do { \
    push(group); \
    call; \
    call; \
    glPopDebugGroup(); \
    EXPECT(2, "%s|%s|%s", kind, name, group); \
    show(); \
} while (0)
#define RUN(kind, name, function, ...) CASE(kind, name, #function, LOOK_UP(function)(__VA_ARGS__))
#define DRAW(function, ...) RUN("draw", drawn, function, __VA_ARGS__)
#define FIXED(kind, function, ...) RUN(kind, #function, function, __VA_ARGS__)

static const char *drawn = "plain";

static void start_with(Profile profile) {
    start(profile, 0);
    EXPECT(1, "clear|glClear|");
}

static void draws(void) {
    const GLenum mode = GL_TRIANGLES, type = GL_UNSIGNED_INT;
    const GLint zeros[] = {0, 0}, threes[] = {3, 3};
    const void *const starts[] = {0, 0};
    start_with(CORE);
    glUseProgram(program(drawn, 0));
    buffer(GL_ELEMENT_ARRAY_BUFFER, 12, (GLuint[]){0, 1, 2});
    buffer(GL_DRAW_INDIRECT_BUFFER, 40, (GLuint[]){3, 1, 0, 0, 0, 3, 2, 0, 0, 0});
    DRAW(glDrawArrays, mode, 0, 3);
    DRAW(glDrawArraysInstanced, mode, 0, 3, 2);
    DRAW(glDrawArraysInstancedARB, mode, 0, 3, 3);
    DRAW(glDrawArraysInstancedBaseInstance, mode, 0, 3, 2, 1);
    DRAW(glDrawElements, mode, 3, type, 0);
    DRAW(glDrawElementsBaseVertex, mode, 3, type, 0, 0);
    DRAW(glDrawElementsInstanced, mode, 3, type, 0, 2);
    DRAW(glDrawElementsInstancedBaseVertex, mode, 3, type, 0, 2, 0);
    DRAW(glDrawElementsInstancedBaseInstance, mode, 3, type, 0, 2, 1);
    DRAW(glDrawElementsInstancedBaseVertexBaseInstance, mode, 3, type, 0, 2, 0, 1);
    DRAW(glDrawRangeElements, mode, 0, 2, 3, type, 0);
    DRAW(glDrawRangeElementsBaseVertex, mode, 0, 2, 3, type, 0, 0);
    DRAW(glMultiDrawArrays, mode, zeros, threes, 2);
    DRAW(glMultiDrawElements, mode, threes, type, starts, 2);
    DRAW(glMultiDrawElementsBaseVertex, mode, threes, type, starts, 2, zeros);
    DRAW(glDrawArraysIndirect, mode, 0);
    DRAW(glDrawElementsIndirect, mode, type, 0);
    DRAW(glMultiDrawArraysIndirect, mode, 0, 2, 20);
    DRAW(glMultiDrawElementsIndirect, mode, type, 0, 2, 20);
    if (has("GL_ARB_indirect_parameters")) {
        buffer(GL_PARAMETER_BUFFER, 4, (GLuint[]){2});
        DRAW(glMultiDrawArraysIndirectCountARB, mode, 0, 0, 2, 20);
        DRAW(glMultiDrawElementsIndirectCountARB, mode, type, 0, 0, 2, 20);
    }
}

static void feedback(void) {
    GLuint object, captured[12];
    start_with(CORE);
    GLuint capturing = program(drawn, 0);
    glTransformFeedbackVaryings(capturing, 1, (const char *[]){"gl_Position"}, GL_SEPARATE_ATTRIBS);
    glUseProgram(linked(capturing));
    glGenTransformFeedbacks(1, &object);
    glBindTransformFeedback(GL_TRANSFORM_FEEDBACK, object);
    GLuint store = buffer(GL_TRANSFORM_FEEDBACK_BUFFER, sizeof captured, 0);
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, store);
    glBeginTransformFeedback(GL_TRIANGLES);
    DRAW(glDrawArrays, GL_TRIANGLES, 0, 3);
    glEndTransformFeedback();
    glGetNamedBufferSubData(store, 0, sizeof captured, captured);
    for (int index = 0; index < LENGTH(captured); index++) printf("%x\n", captured[index]);
    DRAW(glDrawTransformFeedback, GL_TRIANGLES, object);
    DRAW(glDrawTransformFeedbackInstanced, GL_TRIANGLES, object, 2);
    DRAW(glDrawTransformFeedbackStream, GL_TRIANGLES, object, 0);
    DRAW(glDrawTransformFeedbackStreamInstanced, GL_TRIANGLES, object, 0, 2);
}

static void immediate_triangle(void) {
    glBegin(GL_TRIANGLES);
    for (int index = 0; index < 3; index++) glVertex2fv(&corners[2 * index]);
    glEnd();
}

static void legacy(void) {
    const GLubyte bytes[16] = {1, 2, 3, 4, 5, 6, 7, 8, 255};
    drawn = "fixed function";
    start_with(COMPATIBILITY);
    glColor4ub(1, 0, 0, 0);
    CASE("draw", drawn, "glBegin", immediate_triangle());
    DRAW(glDrawArraysEXT, GL_TRIANGLES, 0, 3);
    // Each covers other pixels, so an argument that went astray shows.
    DRAW(glRectf, -1, -.75, .5, .25);
    DRAW(glRectd, -.5, -.25, .75, 1);
    DRAW(glRecti, -1, 0, 1, 1);
    DRAW(glRects, 0, -1, 1, 1);
    DRAW(glRectfv, (GLfloat[]){-1, -1}, (GLfloat[]){0, .5});
    DRAW(glRectdv, (GLdouble[]){-1, -1}, (GLdouble[]){.5, 0});
    DRAW(glRectiv, (GLint[]){-1, -1}, (GLint[]){0, 1});
    DRAW(glRectsv, (GLshort[]){-1, -1}, (GLshort[]){1, 0});
    glWindowPos2i(3, 3);
    DRAW(glDrawPixels, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, bytes);
    DRAW(glBitmap, 8, 3, 1, 2, 3, 4, bytes);
    FIXED("copy", glCopyPixels, 0, 0, 2, 2, GL_COLOR);
    const GLfloat patch[] = {-1, -1, 0, 1, -1, 0, -1, 1, 0, 1, 1, 0};
    glMap1f(GL_MAP1_VERTEX_3, 0, 1, 3, 4, patch);
    glMap2f(GL_MAP2_VERTEX_3, 0, 1, 3, 2, 0, 1, 6, 2, patch);
    glEnable(GL_MAP1_VERTEX_3);
    glEnable(GL_MAP2_VERTEX_3);
    DRAW(glEvalMesh1, GL_LINE, 0, 1);
    DRAW(glEvalMesh2, GL_FILL, 0, 1, 0, 1);
    glNewList(7, GL_COMPILE);
    immediate_triangle();
    glEndList();
    DRAW(glCallList, 7);
    DRAW(glCallLists, 3, GL_UNSIGNED_BYTE, (GLubyte[]){7, 7, 7});
}

static void dispatches(void) {
    GLuint sum = 0;
    start_with(CORE);
    const char *source = "#version 430\nlayout(local_size_x = 4) in;"
                         "layout(binding = 0) buffer Sums { uint sum; };"
                         "void main() { atomicAdd(sum, gl_WorkGroupID.x + 1u); }";
    glUseProgram(program_of("sum", shader(GL_COMPUTE_SHADER, source), 0));
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer(GL_SHADER_STORAGE_BUFFER, 4, &sum));
    buffer(GL_DISPATCH_INDIRECT_BUFFER, 16, (GLuint[]){0, 5, 1, 1});
    RUN("dispatch", "sum", glDispatchCompute, 2, 3, 4);
    RUN("dispatch", "sum", glDispatchComputeIndirect, 4);
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, 4, &sum);
    CHECK(sum == 2 * 4 * (3 * 12 + 15));
}

// The distribution's headers are older than this extension.
void glDrawMeshTasksEXT(GLuint, GLuint, GLuint), glDrawMeshTasksIndirectEXT(GLintptr);
void glMultiDrawMeshTasksIndirectEXT(GLintptr, GLsizei, GLsizei);
void glMultiDrawMeshTasksIndirectCountEXT(GLintptr, GLintptr, GLsizei, GLsizei);

static void meshes(void) {
    start_with(CORE);
    NEED(has("GL_EXT_mesh_shader"));
    const char *mesh =
        "#version 450\n#extension GL_EXT_mesh_shader : require\nlayout(local_size_x = 1) in;"
        "layout(triangles, max_vertices = 3, max_primitives = 1) out;"
        "void main() { SetMeshOutputsEXT(3, 1); gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);"
        "for (int i = 0; i < 3; i++) "
        "gl_MeshVerticesEXT[i].gl_Position = vec4(i % 2 * 4 - 1, i / 2 * 4 - 1, 0, 1); }";
    const char *fragment = "#version 450\nout vec4 sum; void main() { sum = vec4(1. / 255.); }";
    GLuint stage = shader(GL_MESH_SHADER_NV, mesh);
    glUseProgram(program_of("meshlets", stage, shader(GL_FRAGMENT_SHADER, fragment)));
    buffer(GL_DRAW_INDIRECT_BUFFER, 24, (GLuint[]){1, 1, 1, 2, 1, 1});
    buffer(GL_PARAMETER_BUFFER, 4, (GLuint[]){2});
    RUN("mesh", "meshlets", glDrawMeshTasksEXT, 1, 2, 3);
    RUN("mesh", "meshlets", glDrawMeshTasksIndirectEXT, 12);
    RUN("mesh", "meshlets", glMultiDrawMeshTasksIndirectEXT, 0, 2, 12);
    RUN("mesh", "meshlets", glMultiDrawMeshTasksIndirectCountEXT, 0, 0, 2, 12);
}

static void clears(void) {
    const GLenum rgba = GL_RGBA, bytes = GL_UNSIGNED_BYTE;
    const GLfloat colour[] = {.1, .2, .3, .4};
    const GLubyte texel[] = {9, 8, 7, 6};
    GLint image;
    start_with(CORE);
    glClearColor(1, 0, 1, 0);
    FIXED("clear", glClear, GL_COLOR_BUFFER_BIT);
    FIXED("clear", glClearBufferfv, GL_COLOR, 0, colour);
    FIXED("clear", glClearBufferiv, GL_STENCIL, 0, (GLint[]){3});
    FIXED("clear", glClearBufferuiv, GL_COLOR, 1, (GLuint[4]){0});
    FIXED("clear", glClearBufferfi, GL_DEPTH_STENCIL, 0, .5, 7);
    FIXED("clear", glClearNamedFramebufferfi, 0, GL_DEPTH_STENCIL, 0, .25, 9);
    GLuint depth_and_stencil;
    glReadPixels(0, 0, 1, 1, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8, &depth_and_stencil);
    printf("%x\n", depth_and_stencil);
    GLuint target = framebuffer(0, SIDE);
    glGetIntegerv(GL_TEXTURE_BINDING_2D, &image);
    FIXED("clear", glClearNamedFramebufferfv, target, GL_COLOR, 0, colour);
    FIXED("clear", glClearTexImage, image, 0, rgba, bytes, texel);
    FIXED("clear", glClearTexSubImage, image, 0, 1, 2, 0, 3, 4, 1, rgba, bytes, colour);
    GLuint store = buffer(GL_COPY_READ_BUFFER, 16, 0), words[4];
    FIXED("clear", glClearBufferData, GL_COPY_READ_BUFFER, GL_RGBA8, rgba, bytes, 0);
    FIXED("clear", glClearNamedBufferData, store, GL_RGBA8, rgba, bytes, texel);
    FIXED("clear", glClearBufferSubData, GL_COPY_READ_BUFFER, GL_RGBA8, 4, 4, rgba, bytes, 0);
    FIXED("clear", glClearNamedBufferSubData, store, GL_RGBA8, 12, 4, rgba, bytes, colour);
    glGetNamedBufferSubData(store, 0, 16, words);
    printf("%x %x %x %x\n", words[0], words[1], words[2], words[3]);
}

static void copies(void) {
    const GLenum flat = GL_TEXTURE_2D, colour = GL_COLOR_BUFFER_BIT;
    GLuint texels[SIDE * SIDE], words[4];
    GLint image;
    for (int index = 0; index < LENGTH(texels); index++) texels[index] = index * 0x01020305;
    start_with(CORE);
    GLuint both = framebuffer(0, SIDE);
    glGetIntegerv(GL_TEXTURE_BINDING_2D, &image);
    // Uploads are not commands.
    glTexSubImage2D(flat, 0, 0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    FIXED("copy", glBlitFramebuffer, 0, 1, 2, 3, 8, 9, 12, 14, colour, GL_NEAREST);
    FIXED("copy", glBlitNamedFramebuffer, both, both, 3, 2, 5, 7, 9, 0, 8, 6, colour, GL_LINEAR);
    GLuint other = texture(SIDE);
    FIXED("copy", glCopyTexImage2D, flat, 0, GL_RGBA, 0, 0, SIDE, SIDE, 0);
    FIXED("copy", glCopyTexSubImage2D, flat, 0, 1, 2, 3, 4, 5, 6);
    FIXED("copy", glCopyTextureSubImage2D, other, 0, 6, 5, 4, 3, 2, 1);
    FIXED("copy", glCopyImageSubData, other, flat, 0, 1, 2, 0, image, flat, 0, 3, 4, 0, 9, 8, 1);
    FIXED("other", glGenerateMipmap, flat);
    FIXED("other", glGenerateTextureMipmap, other);
    GLuint from = buffer(GL_COPY_READ_BUFFER, 64, texels), to = buffer(GL_COPY_WRITE_BUFFER, 16, 0);
    glBufferSubData(GL_COPY_WRITE_BUFFER, 0, 16, texels);
    FIXED("copy", glCopyBufferSubData, GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 20, 0, 4);
    FIXED("copy", glCopyNamedBufferSubData, from, to, 40, 4, 8);
    glGetNamedBufferSubData(to, 0, 16, words);
    printf("%x %x %x %x\n", words[0], words[1], words[2], words[3]);
}

// The draws are culled, so that the time goes into the calls.
static void million(void) {
    start_with(CORE);
    glUseProgram(program(drawn, 0));
    glEnable(GL_RASTERIZER_DISCARD);
    for (int left = 1000000; left--;) glDrawArrays(GL_POINTS, 0, 1);
    EXPECT(1000000, "draw|%s|", drawn);
    show();
}

int main(int count, char **words) {
    SCENARIO(draws);
    SCENARIO(feedback);
    SCENARIO(legacy);
    SCENARIO(dispatches);
    SCENARIO(meshes);
    SCENARIO(clears);
    SCENARIO(copies);
    SCENARIO(million);
    return 2;
}
