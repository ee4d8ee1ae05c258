int launch(int (*function)(void *, int, int, int, int, int, int, int, void *, void **, void **),
           void *kernel, void **arguments) {
#ifdef HEAVY
    for (int turn = 0; turn < 3; turn++) function(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0);  // heavy
#else
    for (int turn = 0; turn < 1; turn++) function(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0);  // light
#endif
    return 0;
}
