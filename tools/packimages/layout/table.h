/* Downloads that hold a known format, and differ only in where its files lie. */
#ifndef PACKIMAGES_TABLE_H
#define PACKIMAGES_TABLE_H

#include <stddef.h>

/* A dataset has a layout if its poses and images are where the row says. Paths start at one
 * folder, the layout's top, which is also searched for split files. NULL is for none. */
typedef struct layout {
    const char *top;            /* its name, if it is a subfolder of the download */
    const char *poses;          /* a file or a folder that a format reads; * is any name */
    const char *images;         /* or the largest of its shrunken copies */
    const char *masks;          /* black pixels are ignored */
    const char *other_masks;    /* a pattern for the masks of other copies of the images */
    const char *scans;          /* a folder of point clouds, beside the top */
    const char *world_of_scans; /* the poses that they fit, if not the row's own */
} layout;

/* In order of preference. */
extern const layout layouts[];
extern const size_t layout_count;

/* Patterns for the files that state splits in any layout, in order of preference. The list ends
 * with NULL. */
extern const char *const split_file_names[];

#endif
