/* A model-written program that sums up a column of numbers. */
#include "common.h"

static const char help[] =
    "Sums up a column of numbers\n\nUsage: total [OPTIONS] [FILE]...\n\nOptions:\n"
    "  -d, --delimiter <CHAR>  Field delimiter [default: space]\n"
    "  -k, --column <N>        Number of the column [default: 1]\n"
    "  -p, --precision <N>     Digits after the point [default: 2]\n"
    "  -m, --measure <WHAT>    [possible values: sum, mean, min, max, median]\n"
    "  -H, --header            Skip the first line of each file\n"
    "  -a, --absolute          Drop signs\n"
    "  -h, --help              Print help\n\nEnvironment:\n  TOTAL_UNIT  Printed after the result\n";
static int delimiter = ' ', has_header, absolute;
static long column = 1, count;
static double values[1 << 19];

static void collect(FILE *file) {
    char *line = 0, *end;
    size_t room = 0;
    for (int is_first = 1; getline(&line, &room, file) > 0; is_first = 0) {
        char *field = line;
        for (long at = 1; field && at < column; at++) field = strchr(field, delimiter), field += !!field;
        if (!field || (is_first && has_header) || count == sizeof values / sizeof *values) continue;
        double value = strtod(field, &end);
        if (end != field && value == value) values[count++] = absolute && value < 0 ? -value : value;
    }
}

static int order(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

int main(int argc, char **argv) {
    static const struct option names[] = {
        {"delimiter", 1, 0, 'd'}, {"column", 1, 0, 'k'}, {"precision", 1, 0, 'p'}, {"measure", 1, 0, 'm'},
        {"header", 0, 0, 'H'}, {"absolute", 0, 0, 'a'}, {"help", 0, 0, 'h'}, {0}};
    const char *measure = "sum";
    int precision = 2;
    for (int option; (option = getopt_long(argc, argv, "d:k:p:m:Hah", names, 0)) != -1;) {
        if (option == 'd' && strlen(optarg) != 1) fail("the delimiter must be one character", optarg);
        else if (option == 'd') delimiter = *optarg;
        else if (option == 'k') column = number(optarg, 1);
        else if (option == 'p') precision = number(optarg, 0);
        else if (option == 'm') measure = optarg;
        else if (option == 'H') has_header = 1;
        else if (option == 'a') absolute = 1;
        else if (option == 'h') return fputs(help, stdout) < 0;
        else return 2;
    }
    int status = read_operands(argc, argv, collect);
    double sum = 0, result = 0;
    qsort(values, count, sizeof *values, order);
    for (long at = 0; at < count; at++) sum += values[at];
    if (!strcmp(measure, "sum")) result = sum;
    else if (count == 0) fail("no numbers for", measure);
    else if (!strcmp(measure, "mean")) result = sum / count;
    else if (!strcmp(measure, "min")) result = values[0];
    else if (!strcmp(measure, "max")) result = values[count - 1];
    else if (!strcmp(measure, "median")) result = (values[(count - 1) / 2] + values[count / 2]) / 2;
    else fail("unknown measure", measure);
    printf("%.*f%s\n", precision, result, getenv("TOTAL_UNIT") ? getenv("TOTAL_UNIT") : "");
    return status;
}
