/* The message that goes with a failed status. */
#ifndef RF_BASE_ERROR_H
#define RF_BASE_ERROR_H

#include "rayfeed.h"

#define RF_MESSAGE_BYTES 2048

/* Sets this thread's message. The arguments may include rf_last_error() itself. */
__attribute__((format(printf, 1, 2))) void rf_set_error(const char *format, ...);

/* The system's words for an errno value, valid until this thread asks again. */
const char *rf_errno_text(int number);

/* What to do about a failed call on a file: `usual`, unless the file is not to blame. */
const char *rf_errno_remedy(int number, const char *usual);

/* These are macros so that static analysis sees the status. */
#define RF_FAIL(status, ...) (rf_set_error(__VA_ARGS__), (status))
#define RF_OUT_OF_MEMORY(what)                                                                     \
    RF_FAIL(RF_ERROR_MEMORY, "out of host memory for %s; free some or raise the limit", what)

#define RF_TRY(call)                                                                               \
    do {                                                                                           \
        const rf_status rf_tried = (call);                                                         \
        if (rf_tried != RF_OK)                                                                     \
            return rf_tried;                                                                       \
    } while (0)

#define RF_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return RF_FAIL(RF_ERROR_ARGUMENT, "the argument `%s` must not be NULL", #pointer);     \
    } while (0)

/* A failure on its way from the thread that met it to the thread that reports it. */
typedef struct rf_failure {
    rf_status status;
    char message[RF_MESSAGE_BYTES];
} rf_failure;

/* Keeps `status` with this thread's message, unless an earlier failure is kept already. */
void rf_failure_keep(rf_failure *failure, rf_status status);

/* Returns the kept status, and makes its message this thread's. */
rf_status rf_failure_report(const rf_failure *failure);

#endif
