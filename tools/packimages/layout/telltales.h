/* What the name of a folder or a file says that it holds. */
#ifndef PACKIMAGES_TELLTALES_H
#define PACKIMAGES_TELLTALES_H

#include <stdbool.h>

typedef enum content {
    MASKS,
    DEPTH,
    MONO_DEPTH,
    NORMALS,
    LABELS,
    CONFIDENCE,
    POINTS,
    MODEL_POINTS, /* those of a COLMAP model, which come only with its poses */
    LENS,
    SPLITS,
    TEST_POSES,
    NOTHING
} content;

content content_of_folder(const char *name);
content content_of_file(const char *name);

/* Whether it is an array of a type that no option reads. */
bool is_unreadable_array(const char *name);

#endif
