/* A model-written rebuild of fold. */
#include "common.h"

static const char help[] =
    "Usage: fold [OPTION]... [FILE]...\nWrap long lines.\n\n"
    "  -b, --bytes         count bytes, not columns\n"
    "  -s, --spaces        break after blanks\n"
    "  -w, --width=WIDTH   wrap at WIDTH, not at 80\n"
    "      --help          show this text\n";
static int by_bytes, at_spaces;
static long width = 80;

static long advance(long column, int byte) {
    if (by_bytes) return column + 1;
    if (byte == '\b') return column > 0 ? column - 1 : 0;
    if (byte == '\r') return 0;
    return byte == '\t' ? column + 8 - column % 8 : column + 1;
}

static void fold(FILE *file) {
    static char line[1 << 20];
    long length = 0, column = 0;
    for (int byte; (byte = getc(file)) != EOF;) {
        while (byte != '\n' && length > 0 && advance(column, byte) > width) {
            long cut = length;
            while (at_spaces && cut > 0 && line[cut - 1] != ' ' && line[cut - 1] != '\t') cut--;
            if (cut == 0) cut = length;
            fwrite(line, 1, cut, stdout);
            putchar('\n');
            memmove(line, line + cut, length -= cut);
            column = 0;
            for (long at = 0; at < length; at++) column = advance(column, line[at]);
        }
        line[length++] = byte;
        column = advance(column, byte);
        if (byte == '\n' || length == sizeof line) {
            fwrite(line, 1, length, stdout);
            length = column = 0;
        }
    }
    fwrite(line, 1, length, stdout); /* the last line may lack its newline */
}

int main(int argc, char **argv) {
    static const struct option names[] = {{"bytes", 0, 0, 'b'}, {"spaces", 0, 0, 's'}, {"width", 1, 0, 'w'}, {"help", 0, 0, 1}, {0}};
    for (int option; (option = getopt_long(argc, argv, "bsw:", names, 0)) != -1;) {
        if (option == 'b') by_bytes = 1;
        else if (option == 's') at_spaces = 1;
        else if (option == 'w') width = number(optarg, 1);
        else if (option == 1) return fputs(help, stdout) < 0;
        else return 1;
    }
    return read_operands(argc, argv, fold);
}
