// Prints what a preloaded library could have disturbed.
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words) {
    printf("%zu bits, errno %d, %d words, last %s\n", 8 * sizeof words, errno, count, words[count - 1]);
    printf("first free descriptor %d\n", dup(0));
    char line[4096], permissions[5];
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (strstr(line, "[stack]") && sscanf(line, "%*s %4s", permissions))
            printf("stack %s\n", permissions);
    return 0;
}
