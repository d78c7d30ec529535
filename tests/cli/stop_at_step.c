/* Preloaded, this stops a program with SIGSTOP before step number $STOP_AT_STEP, where a step is a
 * call that locks or changes a file. A write is two steps, so that it can be torn. */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/types.h>

static void step(void) {
    static atomic_long steps;
    const char *chosen = getenv("STOP_AT_STEP");
    if (chosen && steps++ == strtol(chosen, NULL, 10))
        raise(SIGSTOP);
}

#define STEP_BEFORE(type, name, parameters, ...)                                                   \
    type stepping_##name parameters __asm__(#name);                                                \
    type stepping_##name parameters {                                                              \
        step();                                                                                    \
        return ((__typeof__(&stepping_##name))dlsym(RTLD_NEXT, #name))(__VA_ARGS__);               \
    }

STEP_BEFORE(int, flock, (int fd, int operation), fd, operation)
STEP_BEFORE(int, ftruncate64, (int fd, off_t length), fd, length)
STEP_BEFORE(int, fsync, (int fd), fd)
STEP_BEFORE(int, rename, (const char *from, const char *to), from, to)
STEP_BEFORE(int, unlink, (const char *path), path)

ssize_t stepping_write(int fd, const char *data, size_t bytes, off_t offset) __asm__("pwrite64");
ssize_t stepping_write(int fd, const char *data, size_t bytes, off_t offset) {
    __typeof__(&stepping_write) put = dlsym(RTLD_NEXT, "pwrite64");
    const ssize_t half = (ssize_t)bytes / 2;
    step();
    if (put(fd, data, half, offset) != half)
        return -1;
    step();
    const ssize_t rest = put(fd, data + half, bytes - half, offset + half);
    return rest < 0 ? rest : half + rest;
}
