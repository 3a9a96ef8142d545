/* Preloaded into equivfuzz, this makes Landlock look as old as LANDLOCK_VERSION says.
   With LANDLOCK_BOASTS it reports the true version all the same, as Rocky 9.7 does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long call, long a, long b, long c, long d, long e, long f) {
    static long (*real)(long, ...);
    if (!real) real = dlsym(RTLD_NEXT, "syscall");
    if (call == SYS_landlock_create_ruleset) {
        const uint64_t *wanted = (void *)a, rights[] = {0, 13, 14, 15, 15, 16, 16};
        int version = atoi(getenv("LANDLOCK_VERSION"));
        if (!version) return errno = ENOSYS, -1;
        if (!wanted && (int)c == 1 && !getenv("LANDLOCK_BOASTS")) return version;
        if (wanted && (wanted[0] >> rights[version] || (version < 6 && b >= 24 && wanted[2]))) return errno = EINVAL, -1;
    }
    return real(call, a, b, c, d, e, f);
}
