/* What the name of a folder or a file says that it holds. */
#ifndef PACKIMAGES_TELLTALES_H
#define PACKIMAGES_TELLTALES_H

typedef enum content {
    MASKS,
    DEPTH,
    MONO_DEPTH,
    NORMALS,
    LABELS,
    CONFIDENCE,
    POINTS,
    LENS,
    SPLITS,
    TEST_POSES,
    NOTHING
} content;

content content_of_folder(const char *name);
content content_of_file(const char *name);

#endif
