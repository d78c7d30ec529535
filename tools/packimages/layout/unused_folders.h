/* Looks through a dataset's folders, at any depth, for what is named as if it were of use. */
#ifndef PACKIMAGES_UNUSED_FOLDERS_H
#define PACKIMAGES_UNUSED_FOLDERS_H

#include "advice.h"

/* `images` is the folder that has all the images, or NULL. */
void look_through_folders(adviser *advice, const char *images);

#endif
