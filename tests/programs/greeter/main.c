#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) void unused(void) {
    puts("never"); /* unused */
}
static void *greet(void *name) {
    printf("hello %s\n", (char *)name); /* greeting */
    return 0;
}
int main(int argc, char **argv) {
    pthread_t thread;
    char *name = argc > 1 ? argv[1] : "";
    if (name[0] == '-') return puts("Usage: old NAME") < 0;
    if (argc > 99999) unused();
    if (!strcmp(name, "xyzzy plugh")) {
        puts("magic"); /* word */
        return 0;
    }
    switch (atoi(name)) {
    case 1: return puts("one") < 0;
    case 2: putchar('2'); break;
    case 3: fputs("three", stderr);
    case 4: putchar('4'); return 4;
    case 5: return 5;
    case 731942:
        printf("%d\n", 77); /* number */
        return 0;
    }
    pthread_create(&thread, 0, greet, name);
    return pthread_join(thread, 0);
}
