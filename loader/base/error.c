#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[RF_MESSAGE_BYTES];

const char *rf_last_error(void) {
    return last_error;
}

void rf_set_error(const char *format, ...) {
    char message[RF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

const char *rf_errno_text(int number) {
    static _Thread_local char text[128];
    return strerror_r(number, text, sizeof text);
}

const char *rf_errno_remedy(int number, const char *usual) {
    if (number == EMFILE || number == ENFILE)
        return "close some files, or raise `ulimit -n`";
    if (number == ENOMEM)
        return "free some memory";
    if (number == ESTALE)
        return "another machine replaced or deleted it, so open it again";
    return number == EIO ? "check the disk" : usual;
}

void rf_failure_keep(rf_failure *failure, rf_status status) {
    if (failure->status != RF_OK || status == RF_OK)
        return;
    failure->status = status;
    memcpy(failure->message, last_error, sizeof failure->message);
}

rf_status rf_failure_report(const rf_failure *failure) {
    if (failure->status != RF_OK)
        rf_set_error("%s", failure->message);
    return failure->status;
}
