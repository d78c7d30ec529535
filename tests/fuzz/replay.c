/* Stands in for libFuzzer in ordinary builds: gives the target each file on the command line. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        struct stat status;
        FILE *file = fopen(argv[i], "rb");
        require(file && fstat(fileno(file), &status) == 0);
        const size_t size = (size_t)status.st_size;
        uint8_t *input = malloc(size + 1);
        require(input && fread(input, 1, size, file) == size);
        fclose(file);
        printf("%s %s\n", fuzz_once(input, size) ? "accepted" : "refused", argv[i]);
        free(input);
    }
    return 0;
}
