/* A model-written rebuild of uniq, with an option for the output file. */
#include <ctype.h>

#include "common.h"

static const char help[] =
    "Usage: uniq [OPTION]... [FILE]...\nJoin adjacent lines that match.\n\n"
    "  -c, --count            put the number of occurrences first\n"
    "  -d, --repeated         only lines that repeat\n"
    "  -u, --unique           only lines that do not\n"
    "  -i, --ignore-case      compare without regard to case\n"
    "  -f, --skip-fields=N    leave N fields out of the comparison\n"
    "  -s, --skip-chars=N     leave N characters out of the comparison\n"
    "  -z, --zero-terminated  lines end in NUL\n"
    "  -o, --output=FILE      write the result to FILE\n"
    "      --keep=WHICH       the line that stands for its group [possible values: first, last]\n"
    "      --help             show this text\n";
static int counts, repeated, unique, any_case, keeps_last, end = '\n';
static long fields, chars;

typedef struct {
    char *text;
    long length;
} Line;

static long key_start(Line line) {
    long at = 0;
    for (long field = 0; field < fields && at < line.length; field++) {
        while (at < line.length && isblank((unsigned char)line.text[at])) at++;
        while (at < line.length && !isblank((unsigned char)line.text[at])) at++;
    }
    return at + chars < line.length ? at + chars : line.length;
}

static int match(Line one, Line other) {
    long a = key_start(one), b = key_start(other);
    if (one.length - a != other.length - b) return 0;
    for (; a < one.length; a++, b++) {
        int x = (unsigned char)one.text[a], y = (unsigned char)other.text[b];
        if (any_case ? tolower(x) != tolower(y) : x != y) return 0;
    }
    return 1;
}

static void emit(Line line, long count) {
    if (count == 0 || (repeated && count == 1) || (unique && count > 1)) return;
    if (counts) printf("%7ld ", count);
    fwrite(line.text, 1, line.length, stdout);
    putchar(end);
}

static void uniq(FILE *file) {
    Line held = {0}, line = {0};
    long count = 0;
    for (size_t room = 0; (line.length = getdelim(&line.text, &room, end, file)) > 0; line.text = 0) {
        if (line.text[line.length - 1] == end) line.length--;
        if (count > 0 && match(held, line)) {
            count++;
            if (keeps_last) held = line;
        } else {
            emit(held, count);
            held = line, count = 1;
        }
    }
    emit(held, count);
}

int main(int argc, char **argv) {
    static const struct option names[] = {
        {"count", 0, 0, 'c'}, {"repeated", 0, 0, 'd'}, {"unique", 0, 0, 'u'}, {"ignore-case", 0, 0, 'i'},
        {"skip-fields", 1, 0, 'f'}, {"skip-chars", 1, 0, 's'}, {"zero-terminated", 0, 0, 'z'},
        {"output", 1, 0, 'o'}, {"keep", 1, 0, 2}, {"help", 0, 0, 1}, {0}};
    for (int option; (option = getopt_long(argc, argv, "cduif:s:zo:", names, 0)) != -1;) {
        if (option == 'c') counts = 1;
        else if (option == 'd') repeated = 1;
        else if (option == 'u') unique = 1;
        else if (option == 'i') any_case = 1;
        else if (option == 'f') fields = number(optarg, 0);
        else if (option == 's') chars = number(optarg, 0);
        else if (option == 'z') end = 0;
        else if (option == 'o') { if (!freopen(optarg, "w", stdout)) fail("cannot write", optarg); }
        else if (option == 2 && strcmp(optarg, "first") && strcmp(optarg, "last")) fail("invalid choice", optarg);
        else if (option == 2) keeps_last = !strcmp(optarg, "last");
        else if (option == 1) return fputs(help, stdout) < 0;
        else return 1;
    }
    return read_operands(argc, argv, uniq);
}
