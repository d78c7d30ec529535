/* Finds where a dataset's files lie, from the folder or file that the user names. */
#ifndef PACKIMAGES_PLACE_H
#define PACKIMAGES_PLACE_H

#include "dataset.h"

/* Whether a format reads this folder or file, or a row of the table leads from it to poses. */
bool holds_dataset(const char *path);

/* Fills in the dataset's `place`, given a path that holds it and the one that the user named. */
void find_place(dataset *set, const char *path, const char *named);

/* Looks for a row of the table that has its poses at `path`, unless the place has one. */
void find_row_above(dataset_place *place, const char *path);

/* Adds the folder of a pose file to the dataset's own, with those that lead to it. */
void add_own_folders(dataset *set, const char *poses);

bool is_own_folder(const dataset *set, const char *folder);

/* Whether it is one of the dataset's own folders, or has one in it. */
bool leads_to_own_folder(const dataset *set, const char *folder);

/* The folder of that name, or its largest copy, in one of the dataset's own; or NULL. */
char *find_own_folder(const dataset *set, const char *name);

/* The parent as the path spells it, even if `folder` is a link. The caller frees it. */
char *parent_folder(const char *folder);

/* As where an archive was unpacked in a folder of its own name. */
bool repeats_parents_name(const char *folder);

/* The folder or file that an option names: as given, or else in the dataset. The caller frees it.
 * NULL if `path` is, or after dataset_fail. */
char *find_option_folder(dataset *set, const char *option, const char *path);
char *find_option_file(dataset *set, const char *option, const char *path);

/* Of several datasets, each may have a subfolder in an option's folder. Returns that, or else a
 * copy of `folder`; NULL if `folder` is. */
char *share_of_folder(const dataset *set, const char *folder);

#endif
