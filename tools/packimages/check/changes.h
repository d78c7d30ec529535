#ifndef PACKIMAGES_CHANGES_H
#define PACKIMAGES_CHANGES_H

#include "dataset.h"

/* A store does not record the options that it was packed with. This compares a checked dataset with
 * the store that --update replaces, and warns of what a forgotten option would explain. */
void warn_of_changes(dataset *set);

#endif
