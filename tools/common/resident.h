/* This process's resident memory; 0 where the system does not say. */
#ifndef RAYFEED_CLI_RESIDENT_H
#define RAYFEED_CLI_RESIDENT_H

#include <stdint.h>

uint64_t resident_bytes(void);
uint64_t peak_resident_bytes(void);

#endif
