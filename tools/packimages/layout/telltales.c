#include "telltales.h"

#include "paths.h"

#include <fnmatch.h>
#include <string.h>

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
    {"@(*.@(ply|pcd|las|laz|e57|xyz|pts|ptx)|point?(s|?(_)cloud).@(npy|npz|txt))", POINTS},
    {"points3D.@(bin|txt)", MODEL_POINTS},
    {"?(@(camera|lens|fisheye|static)_)mask.@(png|jpg)", MASKS},
    {"transform?(s)_@(test|val|eval|hold)*.json", TEST_POSES},
    {"transform*.json", NOTHING},
    {"*[_-]@(result|metric|stat|log)?(s).*", NOTHING}, /* as trainers leave them */
    {"test_traj.txt", NOTHING},                        /* NSVF's path for a camera */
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
    /* Most files are pictures, and the patterns are slow. */
    const bool is_picture = has_extension(name, (const char *[]){".png", ".jpg", ".exr", NULL});
    return is_picture && !strcasestr(name, "mask.") ? NOTHING : tell(file_names, name);
}

bool is_unreadable_array(const char *name) {
    return has_extension(name, (const char *[]){".npz", ".pt", ".pth", ".h5", ".hdf5", ".mat",
                                                ".pkl", ".bin", ".dmb", ".dpt", ".raw", NULL});
}
