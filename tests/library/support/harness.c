#include "harness.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

rf_device test_device = RF_DEVICE_CPU;

static char scratch_folder[PATH_MAX];

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch_folder(void) {
    if (nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        perror(scratch_folder);
}

static void enter_scratch_folder(void) {
    const char *parent = getenv("TMPDIR");
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/rayfeed-test-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(pattern) || !realpath(pattern, scratch_folder) || chdir(scratch_folder) != 0) {
        perror(pattern);
        exit(EXIT_FAILURE);
    }
    atexit(remove_scratch_folder);
}

static void choose_gpu(void) {
    rf_device_info info = RF_INIT(rf_device_info);
    if (rf_device_query(RF_DEVICE_CUDA, &info) != RF_OK) {
        bool required = getenv("RAYFEED_REQUIRE_CUDA");
        printf("%s: %s\n", required ? "FAILED" : "SKIPPED", rf_last_error());
        exit(required ? EXIT_FAILURE : EXIT_SKIPPED);
    }
    printf("On %s\n", info.name);
    test_device = info.device;
}

void begin_suite(int argc, char **argv) {
    const char *device = argc > 1 ? argv[1] : "cpu";
    if (strcmp(device, "cuda") == 0) {
        choose_gpu();
    } else if (strcmp(device, "cpu") != 0) {
        fprintf(stderr, "usage: %s [cpu|cuda] [TEST_NAME_PATTERN]\n", argv[0]);
        exit(EXIT_USAGE);
    }
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    enter_scratch_folder();
}

void fail_at(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_status(rf_status expected, rf_status status, const char *call, const char *file,
                  int line) {
    if (status != expected)
        fail_at(file, line, "%s gave status %d, not %d: %s", call, status, expected,
                status == RF_OK ? "no error" : rf_last_error());
    if (status != RF_OK && (!*rf_last_error() || strchr(rf_last_error(), '\n')))
        fail_at(file, line, "%s left no one-line message: \"%s\"", call, rf_last_error());
}

void run_in_child(void (*body)(void *), void *argument) {
    fflush(NULL);
    pid_t child = fork();
    check(child >= 0, "cannot fork");
    if (child == 0) {
        /* Otherwise a failed check would jump back into cmocka and run the other tests here too. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        body(argument);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    check(waitpid(child, &status, 0) == child && status == 0, "the child failed (%#x)", status);
}

void *allocate(size_t count, size_t item_bytes) {
    void *memory = calloc(count ? count : 1, item_bytes);
    check(memory, "out of memory");
    return memory;
}

uint64_t scramble(uint64_t key) {
    for (int round = 0; round < 2; round++) {
        key = (key + 1) * 0x9e3779b97f4a7c15U;
        key ^= key >> 32;
    }
    return key;
}

float random_between(uint64_t *key, double low, double high) {
    *key = scramble(*key);
    return (float)(low + (high - low) * (double)(*key >> 11) * 0x1p-53);
}

file_contents read_file(const char *path) {
    struct stat info;
    FILE *file = fopen(path, "rb");
    check(file && fstat(fileno(file), &info) == 0, "cannot open %s", path);
    file_contents contents = {allocate(info.st_size, 1), info.st_size};
    check(fread(contents.bytes, 1, contents.size, file) == contents.size, "cannot read %s", path);
    fclose(file);
    return contents;
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    check(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "cannot write %s",
          path);
}

void assert_file_holds(const char *path, file_contents expected) {
    file_contents found = read_file(path);
    check(found.size == expected.size && memcmp(found.bytes, expected.bytes, found.size) == 0,
          "%s holds other bytes than expected", path);
    free(found.bytes);
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

void flip_bit(const char *path, uint64_t offset, unsigned bit) {
    uint8_t byte = 0;
    int file = open(path, O_RDWR);
    check(file >= 0 && pread(file, &byte, 1, (off_t)offset) == 1, "cannot read %s", path);
    byte ^= 1U << bit;
    check(pwrite(file, &byte, 1, (off_t)offset) == 1 && close(file) == 0, "cannot write %s", path);
}

void require_plain_memory(void) {
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    print_message("The sanitizer has an allocator and much memory of its own.\n");
    skip();
#endif
}
