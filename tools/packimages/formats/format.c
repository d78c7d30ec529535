#include "format.h"

#include "paths.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* In order of preference: a transforms.json is usually made from the COLMAP model beside it. */
static const dataset_format *const formats[] = {&transforms_format, &colmap_format};

void read_dataset(dataset *set) {
    const char *path = set->options->dataset;
    if (access(path, R_OK) != 0) {
        dataset_fail(set, "%s: %s; name a dataset's folder or its pose file", path,
                     strerror(errno));
        return;
    }
    const dataset_format *chosen = NULL;
    for (size_t i = 0; i < CLI_COUNT(formats); i++) {
        if (!formats[i]->recognizes(path))
            continue;
        if (chosen)
            cli_warn("%s holds %s, which is read, and %s; to pack that, name its pose file", path,
                     chosen->description, formats[i]->description);
        else
            chosen = formats[i];
    }
    if (chosen)
        chosen->read(set, path);
    else if (is_folder(path))
        dataset_fail(set,
                     "%s has no transforms.json, transforms_train.json or COLMAP model (sparse/0); "
                     "name the pose file if it is elsewhere, or run COLMAP to get poses",
                     path);
    else
        dataset_fail(set,
                     "%s is not a supported pose file; name a .json file, COLMAP's images.bin or "
                     "images.txt, or the dataset's folder",
                     path);
}
