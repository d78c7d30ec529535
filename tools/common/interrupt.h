/* Leaves no partial store behind when the program is stopped, whatever it is doing. */
#ifndef RAYFEED_CLI_INTERRUPT_H
#define RAYFEED_CLI_INTERRUPT_H

#include <rayfeed.h>

/* rf_writer_open and rf_writer_close. Between them, Ctrl-C and its kin remove the writer's partial
 * file before they end the program. */
rf_status interrupt_open_writer(const char *path, const rf_writer_options *options,
                                rf_writer **writer);
void interrupt_close_writer(rf_writer *writer);

/* For other sudden exits. Does nothing while no writer is open. */
void interrupt_remove_partial(void);

#endif
