#include "injection.h"

#include <errno.h>
#include <fcntl.h>

enum { LARGEST_SECTOR = 4096 };

atomic_long faults_struck, resources_held;
atomic_bool sync_failed;

static fault_plan current = {.kind = FAULT_KINDS};
static atomic_long calls;

void inject(fault_plan plan) {
    current = plan;
    calls = faults_struck = 0;
    sync_failed = false;
}

bool strikes(fault_kind kind) {
    if (kind != current.kind)
        return false;
    const long call = calls++;
    /* However many signals come, a call that is repeated gets through some time. */
    const bool again = current.lasting && (kind != FAULT_INTERRUPTION || scramble(call) % 2);
    const bool struck = call == current.first || (call > current.first && again);
    faults_struck += struck;
    return struck;
}

int disturb_transfer(fault_kind kind, int fd, size_t *bytes) {
    if (strikes(kind))
        return kind == FAULT_WRITE ? ENOSPC : EIO;
    if (strikes(FAULT_INTERRUPTION))
        return EINTR;
    const size_t unit = fcntl(fd, F_GETFL) & O_DIRECT ? LARGEST_SECTOR : 1;
    const size_t part = *bytes * 7 / 8 / unit * unit;
    if (part && strikes(FAULT_SHORT_TRANSFER))
        *bytes = part;
    return 0;
}
