/* A model-written HTTP client. */
#include <arpa/inet.h>
#include <unistd.h>

#include "common.h"

static const char help[] =
    "Usage: fetch [OPTION]... URL\n\n"
    "  -d, --data=TEXT    send TEXT with POST\n"
    "  -j, --json         say that the data is JSON\n"
    "      --help         show this text\n";

int main(int argc, char **argv) {
    static const struct option names[] = {{"data", 1, 0, 'd'}, {"json", 0, 0, 'j'}, {"help", 0, 0, 1}, {0}};
    const char *data = 0, *type = "text/plain";
    for (int option; (option = getopt_long(argc, argv, "d:j", names, 0)) != -1;) {
        if (option == 'd') data = optarg;
        else if (option == 'j') type = "application/json";
        else if (option == 1) return fputs(help, stdout) < 0;
        else return 1;
    }
    unsigned short port;
    char path[200] = "/", reply[4096];
    if (optind + 1 != argc || sscanf(argv[optind], "http://127.0.0.1:%hu%199s", &port, path) < 1) fail("needs a URL on", "127.0.0.1");
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int link = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(link, (struct sockaddr *)&address, sizeof address)) fail("cannot connect", argv[optind]);
    dprintf(link, "%s %s HTTP/1.0\r\n", data ? "POST" : "GET", path);
    if (data) dprintf(link, "Content-Type: %s\r\nContent-Length: %zu\r\n", type, strlen(data));
    dprintf(link, "\r\n%s", data ? data : "");
    for (long length; (length = read(link, reply, sizeof reply)) > 0;) fwrite(reply, 1, length, stdout);
    return 0;
}
