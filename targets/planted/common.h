/* What the sample programs share: errors, numbers and reading their operands. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern char *program_invocation_short_name;

static void fail(const char *what, const char *detail) {
    fprintf(stderr, "%s: %s: '%s'\n", program_invocation_short_name, what, detail);
    exit(1);
}

static long number(const char *text, long least) {
    char *end;
    long value = strtol(text, &end, 10);
    if (!*text || *end || value < least || value > 100000) fail("invalid number", text);
    return value;
}

/* Calls `each` for every file, or for stdin, and gives the exit status. */
static int read_operands(int argc, char **argv, void (*each)(FILE *)) {
    int status = 0;
    if (optind == argc) each(stdin);
    for (int at = optind; at < argc; at++) {
        FILE *file = strcmp(argv[at], "-") ? fopen(argv[at], "r") : stdin;
        if (file) {
            each(file);
        } else {
            fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, argv[at], strerror(errno));
            status = 1;
        }
    }
    return status;
}
