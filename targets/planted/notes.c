/* A model-written program with state: notes in a file, which can be finished, archived and restored. */
#include <unistd.h>

#include "common.h"

static const char help[] =
    "Usage: notes <COMMAND>\n\nCommands:\n"
    "  add <TEXT>     Add a note\n  done <ID>      Finish a note\n  archive        Put finished notes away\n"
    "  restore <ID>   Bring an archived note back\n  list           Show the notes\n";
static char states[64], texts[64][64];
static int count;

static int find(int argc, char **argv, char state) {
    if (argc != 3) fail("one id is needed by", argv[1]);
    long id = number(argv[2], 1);
    if (id > count || states[id - 1] != state) fail("no such note", argv[2]);
    return id - 1;
}

int main(int argc, char **argv) {
    if (argc < 2 || !strcmp(argv[1], "--help")) return fputs(help, stdout) < 0;
    const char *operand = !strcmp(argv[1], "add") ? " <TEXT>" : !strcmp(argv[1], "done") || !strcmp(argv[1], "restore") ? " <ID>" : "";
    if (!strstr(help, argv[1]) || strlen(argv[1]) < 3) fail("unknown command", argv[1]);
    if (argc == 3 && !strcmp(argv[2], "--help")) return printf("Usage: notes %s%s\n", argv[1], operand) < 0;
    FILE *file = fopen("notes.txt", "r");
    while (file && count < 60 && fscanf(file, " %c %63[^\n]", &states[count], texts[count]) == 2) count++;
    if (!strcmp(argv[1], "list")) {
        for (int at = 0; at < count; at++) {
            const char *mark = states[at] != 'x' ? "[ ]" : isatty(1) ? "\033[32m[x]\033[0m" : "[x]";
            const char *style = isatty(1) ? "\033[1m" : "";
            if (states[at] != 'a') printf("%s%d%s %s %s\n", style, at + 1, *style ? "\033[0m" : "", mark, texts[at]);
        }
        if (count == 0) puts(isatty(1) ? "\033[2mno notes\033[0m" : "no notes");
        return 0;
    } else if (!strcmp(argv[1], "add")) {
        if (argc != 3 || sscanf(argv[2], " %63[^\n]", texts[count]) != 1) fail("one text is needed by", argv[1]);
        states[count++] = 'o';
        printf("added %d\n", count);
    } else if (!strcmp(argv[1], "done")) {
        states[find(argc, argv, 'o')] = 'x';
    } else if (!strcmp(argv[1], "archive")) {
        for (int at = 0; at < count; at++) states[at] = states[at] == 'x' ? 'a' : states[at];
    } else if (!strcmp(argv[1], "restore")) {
        states[find(argc, argv, 'a')] = 'x';
    } else {
        fail("unknown command", argv[1]);
    }
    if (!(file = fopen("notes.txt", "w"))) fail("cannot write", "notes.txt");
    for (int at = 0; at < count; at++) fprintf(file, "%c %s\n", states[at], texts[at]);
    return 0;
}
