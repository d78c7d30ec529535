/* What becomes of a partial file when its program is stopped. */
#ifndef RAYFEED_CLI_INTERRUPT_H
#define RAYFEED_CLI_INTERRUPT_H

#include <rayfeed.h>

/* From now on, Ctrl-C or a termination signal removes this file, and no other; NULL for none.
 * `path` must last until the next call. */
void interrupt_removes(const char *path);

/* rf_writer_open and rf_writer_close. In between, such a signal removes the partial store or, if
 * the writer can be resumed, says that it is kept. */
rf_status interrupt_open_writer(const char *path, const rf_writer_options *options,
                                rf_writer **writer);
void interrupt_close_writer(rf_writer *writer);

/* Ends the program at once, from any thread, as a failure. It cleans up as a signal would. */
_Noreturn void interrupt_exit(void);

#endif
