/* A loop whose iterations run on several threads. */
#ifndef RAYFEED_CLI_PARALLEL_H
#define RAYFEED_CLI_PARALLEL_H

#include <stdint.h>

/* One iteration. It returns CLI_OK, or a failure that keeps further ones from starting. */
typedef int cli_task(void *context, uint32_t index);

/* Runs task(context, 0 .. count - 1) on up to `threads` threads, this one among them; 0 is all
 * cores. With a `verb`, a terminal shows progress: "verifying 12 of 50". */
int cli_parallel_for(uint32_t count, uint32_t threads, const char *verb, cli_task *task,
                     void *context);

#endif
