/* What becomes of a store's partial file when its program is stopped. */
#ifndef RAYFEED_CLI_INTERRUPT_H
#define RAYFEED_CLI_INTERRUPT_H

#include <rayfeed.h>

/* rf_writer_open and rf_writer_close. In between, Ctrl-C or a termination signal removes the
 * partial file or, if the writer can be resumed, says that it is kept. */
rf_status interrupt_open_writer(const char *path, const rf_writer_options *options,
                                rf_writer **writer);
void interrupt_close_writer(rf_writer *writer);

/* The same, for a program that must end at once. Safe in a signal handler. */
void interrupt_abandon_writer(void);

#endif
