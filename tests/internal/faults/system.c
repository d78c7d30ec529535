/* Stand-ins for the C library and zstd. */
#define ZSTD_STATIC_LINKING_ONLY /* for contexts with another allocator */
#include "wrapping.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

static int fail_with(int number) {
    errno = number;
    return -1;
}

static bool out_of_memory(void) {
    return strikes(FAULT_ALLOCATION) && fail_with(ENOMEM);
}

static void *counted(void *block) {
    resources_held += block != NULL;
    return block;
}

STAND_IN(void *, malloc, size_t bytes) {
    return out_of_memory() ? NULL : counted(real_malloc(bytes));
}

STAND_IN(void *, calloc, size_t count, size_t bytes) {
    return out_of_memory() ? NULL : counted(real_calloc(count, bytes));
}

STAND_IN(void *, realloc, void *block, size_t bytes) {
    if (out_of_memory())
        return NULL;
    return block ? real_realloc(block, bytes) : counted(real_malloc(bytes));
}

STAND_IN(int, posix_memalign, void **block, size_t alignment, size_t bytes) {
    const int number = out_of_memory() ? ENOMEM : real_posix_memalign(block, alignment, bytes);
    resources_held += number == 0;
    return number;
}

STAND_IN(char *, strdup, const char *text) {
    return out_of_memory() ? NULL : counted(real_strdup(text));
}

static int print_new(char **text, const char *format, va_list arguments) {
    const int length = out_of_memory() ? -1 : vasprintf(text, format, arguments);
    resources_held += length >= 0;
    return length;
}

STAND_IN(int, asprintf, char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = print_new(text, format, arguments);
    va_end(arguments);
    return length;
}

/* Its name under _FORTIFY_SOURCE. */
STAND_IN(int, __asprintf_chk, char **text, int level, const char *format, ...) {
    (void)level;
    va_list arguments;
    va_start(arguments, format);
    const int length = print_new(text, format, arguments);
    va_end(arguments);
    return length;
}

STAND_IN(void, free, void *block) {
    resources_held -= block != NULL;
    real_free(block);
}

STAND_IN(void *, mmap64, void *at, size_t bytes, int access, int flags, int fd, off_t offset) {
    void *pages = out_of_memory() ? MAP_FAILED : real_mmap64(at, bytes, access, flags, fd, offset);
    resources_held += pages != MAP_FAILED;
    return pages;
}

STAND_IN(int, munmap, void *pages, size_t bytes) {
    resources_held--;
    return real_munmap(pages, bytes);
}

static void *allocate_for_zstd(void *unused, size_t bytes) {
    (void)unused;
    return wrap_malloc(bytes);
}

static void free_for_zstd(void *unused, void *block) {
    (void)unused;
    wrap_free(block);
}

STAND_IN(ZSTD_CCtx *, ZSTD_createCCtx, void) {
    return ZSTD_createCCtx_advanced((ZSTD_customMem){allocate_for_zstd, free_for_zstd, NULL});
}

STAND_IN(ZSTD_DCtx *, ZSTD_createDCtx, void) {
    return ZSTD_createDCtx_advanced((ZSTD_customMem){allocate_for_zstd, free_for_zstd, NULL});
}

STAND_IN(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
         void *(*run)(void *), void *argument) {
    const int number =
        strikes(FAULT_THREAD) ? EAGAIN : real_pthread_create(thread, attributes, run, argument);
    resources_held += number == 0;
    return number;
}

STAND_IN(int, pthread_join, pthread_t thread, void **result) {
    resources_held--;
    return real_pthread_join(thread, result);
}

STAND_IN(int, open64, const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    const int fd = strikes(FAULT_READ) ? fail_with(EMFILE) : real_open64(path, flags, mode);
    resources_held += fd >= 0;
    return fd;
}

STAND_IN(int, close, int fd) {
    resources_held--;
    return real_close(fd);
}

STAND_IN(ssize_t, pread64, int fd, void *data, size_t bytes, off_t offset) {
    const int number = disturb_transfer(FAULT_READ, fd, &bytes);
    return number ? fail_with(number) : real_pread64(fd, data, bytes, offset);
}

STAND_IN(ssize_t, pwrite64, int fd, const void *data, size_t bytes, off_t offset) {
    const int number = disturb_transfer(FAULT_WRITE, fd, &bytes);
    return number ? fail_with(number) : real_pwrite64(fd, data, bytes, offset);
}

STAND_IN(int, ftruncate64, int fd, off_t length) {
    return strikes(FAULT_WRITE) ? fail_with(EIO) : real_ftruncate64(fd, length);
}

/* It never waits for the disk, which would take most of the suite's time. */
STAND_IN(int, fsync, int fd) {
    (void)fd;
    sync_failed = strikes(FAULT_WRITE);
    return sync_failed ? fail_with(EIO) : 0;
}

STAND_IN(int, rename, const char *from, const char *to) {
    return strikes(FAULT_WRITE) ? fail_with(ENOSPC) : real_rename(from, to);
}
