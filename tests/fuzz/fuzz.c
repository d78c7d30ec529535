#include "fuzz.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

void fail_requirement(const char *condition, const char *file, int line) {
    printf("%s:%d: %s does not hold\n", file, line, condition);
    fflush(stdout);
    abort();
}

char *write_input(const char *scratch, const uint8_t *input, size_t size) {
    char *path = NULL;
    require(asprintf(&path, "%s/input", scratch) > 0);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(input, 1, size, file) == size && fclose(file) == 0);
    return path;
}

static int remove_visited(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    return remove(path);
}

bool fuzz_once(const uint8_t *input, size_t size) {
    const char *parent = getenv("TMPDIR");
    char scratch[PATH_MAX];
    snprintf(scratch, sizeof scratch, "%s/rayfeed-fuzz-XXXXXX", parent ? parent : "/tmp");
    require(mkdtemp(scratch));
    const bool accepted = fuzz_target(scratch, input, size);
    require(nftw(scratch, remove_visited, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    fuzz_once(input, size);
    return 0;
}
