#include "resident.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t process_status_bytes(const char *key) {
    FILE *file = fopen("/proc/self/status", "r");
    if (!file)
        return 0;
    char line[256];
    uint64_t kibibytes = 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            kibibytes = strtoull(line + strlen(key), NULL, 10);
    fclose(file);
    return kibibytes << 10;
}

uint64_t resident_bytes(void) {
    return process_status_bytes("VmRSS:");
}

/* getrusage would count the parent's peak from before exec. */
uint64_t peak_resident_bytes(void) {
    return process_status_bytes("VmHWM:");
}
