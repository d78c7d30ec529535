#ifndef PACKIMAGES_SUMMARY_H
#define PACKIMAGES_SUMMARY_H

#include "dataset.h"

/* Tells on standard output what went into the finished store. */
void print_summary(const dataset *set, double seconds);

#endif
