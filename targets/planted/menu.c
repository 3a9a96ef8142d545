/* A model-written full-screen program: a list in which rows can be marked. */
#include <termios.h>
#include <unistd.h>

#include "common.h"

int main(int argc, char **argv) {
    static const char *rows[] = {"apple", "fig", "pear", "plum"};
    int cursor = 0, marked[4] = {0};
    struct termios mode;
    if (argc > 1 && !strcmp(argv[1], "--help")) return puts("Usage: menu\n\nKeys:\n  j    down\n  k    up\n  m    mark\n  q    quit") < 0;
    if (tcgetattr(0, &mode)) fail("needs a terminal", "stdin");
    cfmakeraw(&mode);
    tcsetattr(0, TCSANOW, &mode);
    for (int key = 0; key != 'q' && key != EOF; key = getchar()) {
        if (key == 'j' && cursor < 3) cursor++;
        if (key == 'k' && cursor > 0) cursor--;
        if (key == 'm') marked[cursor] = !marked[cursor];
        printf("\033[H\033[2J");
        for (int at = 0; at < 4; at++) printf("%s%c %s\033[0m\r\n", at == cursor ? "\033[7m" : "", marked[at] ? '*' : ' ', rows[at]);
        fflush(stdout);
    }
    return 0;
}
