/* Opens a dataset's files, and tells a bad file from a lack of memory or descriptors. */
#ifndef PACKIMAGES_INPUT_H
#define PACKIMAGES_INPUT_H

#include <stdio.h>

/* As fopen, but a named pipe reads as empty, where fopen would wait for a writer. */
FILE *input_open(const char *path);

/* What the user can do about the failure to open or read that errno holds. */
const char *input_remedy(void);

/* Ends the program if errno says that memory or open files ran out. Libraries report that as
 * damage, and --skip-bad would then leave out a sound image. */
void input_stop_if_exhausted(const char *path);

#endif
