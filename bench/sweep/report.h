/* A sweep's results, for people and for programs. */
#ifndef RAYFEED_BENCH_REPORT_H
#define RAYFEED_BENCH_REPORT_H

#include "sweep/sweep.h"

/* A name that cannot be written fails now, not at the end of the sweep. */
int check_report_files(const sweep *run);

/* Prints the form that was asked for, and writes the files. */
int report(const sweep *run);

void print_tables(const sweep *run);

#endif
