// Reaches one function in every way. The test chooses the library that it is linked to.

static void draw_by(const char *way, __typeof__(&glDrawArrays) function) {
    CHECK(function);
    glUseProgram(program(way, 0));
    for (int left = 3; left--;) function(GL_TRIANGLES, 0, 3);
}

int main(int count, char **words) {
    // A pointer can be had before there is a context.
    void *early = eglGetProcAddress("glDrawArrays");
    void *library = dlopen(words[1], RTLD_NOW | RTLD_NOLOAD);
    CHECK(library);
    __typeof__(&eglGetProcAddress) look_up = dlsym(RTLD_DEFAULT, "eglGetProcAddress");
    start(strstr(words[1], "ES") ? ES3 : CORE, 0);
    draw_with(program("linked", 0), 3);
    draw_by("address", glDrawArrays);
    draw_by("early", early);
    draw_by("handle", dlsym(library, "glDrawArrays"));
    draw_by("default", dlsym(RTLD_DEFAULT, "glDrawArrays"));
    draw_by("next", dlsym(RTLD_NEXT, "glDrawArrays"));
    draw_by("looked up twice", (void *)look_up("glDrawArrays"));
    show();
    return 0;
}
