/* Decides which of the library's calls to the system and the device go wrong. */
#ifndef TESTS_INJECTION_H
#define TESTS_INJECTION_H

#include <stdatomic.h>

#include "support/harness.h"

typedef enum {
    FAULT_ALLOCATION,
    FAULT_READ, /* opening a file counts as one */
    FAULT_WRITE,
    FAULT_THREAD,
    FAULT_DEVICE,
    FAULT_SHORT_TRANSFER,
    FAULT_INTERRUPTION,
    FAULT_KINDS /* for no fault */
} fault_kind;

typedef struct {
    fault_kind kind;
    long first;   /* the number of the call of that kind that goes wrong */
    bool lasting; /* so do all after it */
} fault_plan;

/* No thread of the library may be running. */
void inject(fault_plan plan);

/* For the stand-ins: counts a call of this kind, and says whether it goes wrong. */
bool strikes(fault_kind kind);

/* The same for a read or write. Returns an errno value, or 0 and may lower `bytes`. */
int disturb_transfer(fault_kind kind, int fd, size_t *bytes);

/* Since the latest inject(). */
extern atomic_long faults_struck;
extern atomic_bool sync_failed;

/* Blocks, mappings, files, threads, rings, reads in flight, queues, events and pinned ranges. */
extern atomic_long resources_held;

/* By the device, and not by the host's threads. */
extern atomic_long tiles_decoded;

/* The largest allocation that the device grants, whatever it reports as free. */
extern size_t device_room_bytes;

/* Before the first call to the library. */
void set_up_failing_device(void);

#endif
