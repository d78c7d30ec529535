/* A store's sparse points as a PLY file. */
#ifndef RAYFEED_EXPORT_PLY_H
#define RAYFEED_EXPORT_PLY_H

#include <rayfeed.h>

/* Writes nothing for a store without points. Prints a failure, and returns the exit status. */
int ply_write_points(rf_store *store, const char *folder);

#endif
