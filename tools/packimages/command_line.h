#ifndef PACKIMAGES_COMMAND_LINE_H
#define PACKIMAGES_COMMAND_LINE_H

#include "options.h"

/* Exits after --help. Returns a CLI status. */
int parse_options(int argc, char **argv, pack_options *options);

#endif
