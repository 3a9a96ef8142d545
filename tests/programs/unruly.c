/* Misbehaves as its first argument says, at the file or port that the test made. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static char block[1 << 20];

static int tell(int result) {
    puts(result < 0 ? "refused" : "done");
    return 0;
}

int main(int argc, char **argv) {
    const char *what = argc > 1 ? argv[1] : "", *target = argc > 2 ? argv[2] : "";
#define IS(name) (strcmp(what, name) == 0)
    if (IS("--help")) puts("Usage: unruly {bomb,daemon,flood,fill,eat,spin,sleep,litter,calm}");
    if (IS("write")) return tell(open(target, O_WRONLY | O_CREAT | O_TRUNC, 0644));
    if (IS("empty")) return tell(open(target, O_RDONLY | O_TRUNC) < 0 ? truncate(target, 0) : 0);
    if (IS("remove")) return tell(unlink(target));
    if (IS("connect")) {
        struct sockaddr_in address = {AF_INET, htons(atoi(target)), {htonl(INADDR_LOOPBACK)}};
        return tell(connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address));
    }
    if (IS("unix")) {
        struct sockaddr_un address = {AF_UNIX};
        strncpy(address.sun_path, target, sizeof address.sun_path - 1);
        return tell(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address));
    }
    if (IS("signal")) {
        kill(atoi(target) > 1 ? atoi(target) : getppid(), SIGKILL);
        return tell(0);
    }
    /* Far past the limit, and yet harmless to the machine should the limit fail. */
    if (IS("bomb")) {
        for (int round = 0; round < 11; round++) fork();
        sleep(20);
    }
    if (IS("daemon") && fork() == 0) {
        setsid();
        if (fork() == 0) sleep(60);
    }
    if (IS("flood")) for (;;) write(1, block, sizeof block);
    if (IS("fill")) {
        for (int count = 0; count < 300; count++) {
            char name[16];
            sprintf(name, "f%d", count);
            write(open(name, O_WRONLY | O_CREAT, 0644), block, sizeof block);
        }
        sleep(20);
    }
    if (IS("eat")) {
        for (int count = 0; count < 1500; count++) memset(malloc(sizeof block), 1, sizeof block);
        sleep(20);
    }
    if (IS("spin")) for (;;) signal(SIGTERM, SIG_IGN);
    if (IS("sleep")) sleep(60);
    if (IS("litter")) {
        mkfifo("fifo", 0644);
        symlink("loop", "loop");
        for (int depth = 0; depth < 100; depth++) mkdir("deep", 0755), chdir("deep");
        chmod(".", 0);
    }
    return 0;
}
