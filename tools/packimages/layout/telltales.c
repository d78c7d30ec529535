#include "telltales.h"

#include <fnmatch.h>

/* The first pattern that fits counts, and the last fits every name. */
typedef struct telltale {
    const char *pattern;
    content holds;
} telltale;

static const telltale folder_names[] = {
    {"@(masked|normalized|normalised)*", NOTHING},
    {"@(*confidence*|conf?(s)?(_*))", CONFIDENCE},
    {"*@(mask|silhouette|matte)*", MASKS},
    {"@(alpha?(s)|sky|fg|foreground?(s))?(_+([0-9]))", MASKS},
    {"@(*mono*depth*|*depth*mono*|*inv*depth*|*disparit*|disp?(s)?(_*))", MONO_DEPTH},
    {"*depth*", DEPTH},
    {"*normal*", NORMALS},
    {"*@(label|semantic|segment|instance|panoptic|annotation)*", LABELS},
    {"seg?(s)?(_*)", LABELS},
    {"@(point?(s)|point?([_-])cloud?(s)|lidar|ply|pcd)", POINTS},
    {"@(split?(s)|list?(s)|imagesets)", SPLITS},
    {"*", NOTHING},
};

static const telltale file_names[] = {
    {"@(*.@(ply|pcd|las|laz|e57|xyz)|point?(s|?(_)cloud).@(npy|npz|txt))", POINTS},
    {"?(@(camera|lens|fisheye|static)_)mask.@(png|jpg)", MASKS},
    {"transform?(s)_@(test|val|eval|hold)*.json", TEST_POSES},
    {"transform*.json", NOTHING},
    {"test_traj.txt", NOTHING}, /* NSVF's path for a camera */
    {"*@(intrinsic|calib|distortion)*.@(txt|json|yaml|yml|xml|npy|npz|csv)", LENS},
    {"*@(split|hold?(_)out|held?(_)out)*.@(txt|lst|list|json|tsv|csv|yaml|yml)", SPLITS},
    {"?(*[_-])@(train?(ing)|test?(ing)|val?(id|idation)|eval)?([_-]*).@(txt|lst|list|json|tsv|csv)",
     SPLITS},
    {"*", NOTHING},
};

static content tell(const telltale *row, const char *name) {
    while (fnmatch(row->pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) != 0 && row->pattern[1])
        row++;
    return row->holds;
}

content content_of_folder(const char *name) {
    return tell(folder_names, name);
}

content content_of_file(const char *name) {
    return tell(file_names, name);
}
