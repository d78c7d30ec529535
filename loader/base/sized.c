#include "base/sized.h"

#include <string.h>

#include "base/error.h"
#include "base/portable.h"

/* No struct will grow this large, so a larger size is one that was never set. */
#define MAX_STRUCT_BYTES 4096

static rf_status size_of(const void *theirs, const char *type, size_t *size) {
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > MAX_STRUCT_BYTES || *size % sizeof *size != 0)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s.size is %zu; make the struct with RF_INIT(%s)", type,
                       *size, type);
    return RF_OK;
}

static rf_status unknown_field(const char *type) {
    return RF_FAIL(RF_ERROR_UNSUPPORTED,
                   "%s sets a field that rayfeed %s does not know; upgrade the library", type,
                   rf_version());
}

rf_status rf_reserved_check(uint32_t reserved, const char *type) {
    return reserved ? unknown_field(type) : RF_OK;
}

rf_status rf_sized_read(void *ours, size_t our_size, const void *theirs, const char *type) {
    memset(ours, 0, our_size);
    if (theirs) {
        size_t their_size;
        RF_TRY(size_of(theirs, type, &their_size));
        for (size_t i = our_size; i < their_size; i++)
            if (((const char *)theirs)[i])
                return unknown_field(type);
        memcpy(ours, theirs, RF_MIN(our_size, their_size));
    }
    memcpy(ours, &our_size, sizeof our_size);
    return RF_OK;
}

rf_status rf_sized_write(void *theirs, const void *ours, size_t our_size, const char *type) {
    size_t their_size;
    RF_TRY(size_of(theirs, type, &their_size));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, RF_MIN(our_size, their_size));
    memcpy(theirs, &their_size, sizeof their_size);
    return RF_OK;
}
