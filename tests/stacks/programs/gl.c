int main(void) {
    start(CORE, 0);
    glUseProgram(program("flat", 0));
    for (int frame = 0; frame < 50; frame++) {
        glDrawArrays(GL_TRIANGLES, 0, 3);  // light
        for (int turn = 0; turn < 3; turn++) glDrawArrays(GL_TRIANGLES, 0, 3);  // heavy
        glFinish();
    }
    return 0;
}
