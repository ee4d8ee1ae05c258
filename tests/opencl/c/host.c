// Runs the `main` of a plugin. Usage: host PLUGIN DLOPEN_FLAGS SCENARIO
int main(int count, char **words) {
    void *plugin = dlopen(words[1], atoi(words[2]));
    if (!plugin) fail(dlerror(), 0);
    int (*run)(int, char **) = dlsym(plugin, "main");
    return run(count - 2, words + 2);
}
