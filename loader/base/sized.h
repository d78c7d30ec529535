/* Copies of public structs whose size may differ between the caller's release and ours. */
#ifndef RF_BASE_SIZED_H
#define RF_BASE_SIZED_H

#include "rayfeed.h"

/* Fields that the caller's release lacks become zero. Fields that ours lacks must be zero.
 * NULL stands for all defaults. */
rf_status rf_sized_read(void *ours, size_t our_size, const void *theirs, const char *type);

/* A later release may give a field named `reserved` a meaning, so it must be zero too. */
rf_status rf_reserved_check(uint32_t reserved, const char *type);

/* Fills the fields that both know, and zeroes those that only the caller knows. */
rf_status rf_sized_write(void *theirs, const void *ours, size_t our_size, const char *type);

#define RF_READ_STRUCT(type, ours, theirs) rf_sized_read(ours, sizeof(type), theirs, #type)
#define RF_WRITE_STRUCT(type, theirs, ours) rf_sized_write(theirs, ours, sizeof(type), #type)

#endif
