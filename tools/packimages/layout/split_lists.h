/* Reads the names that a split file lists: as text, JSON, or NeRF-W's table. */
#ifndef PACKIMAGES_SPLIT_LISTS_H
#define PACKIMAGES_SPLIT_LISTS_H

#include "dataset.h"

typedef struct split_lists {
    listing names[RF_SPLIT_ALL];
    listing files; /* those that were read: test.txt brings train.txt and val.txt with it */
} split_lists;

/* The split that is named by a word of the text, as in "images_val.txt". RF_SPLIT_ALL if there is
 * none, or several. */
rf_split split_named_in(const char *text);

/* Damage goes to dataset_fail. A file of some other kind lists no names. */
split_lists read_split_lists(dataset *set, const char *path);
void split_lists_free(split_lists *lists);

#endif
