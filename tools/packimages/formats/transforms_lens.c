/* A frame's lens: the model that nerfstudio or instant-ngp names, and its coefficients. */
#include "transforms.h"

#include "colmap.h"

#include <string.h>
#include <strings.h>

/* The coefficients that have keys of their own. "distortion_params" lists the first six. */
enum { K1, K2, K3, K4, P1, P2, SX1, SY1, K5, K6, TERM_COUNT };
static const char *const term_keys[TERM_COUNT] = {"k1", "k2",  "k3",  "k4", "p1",
                                                  "p2", "sx1", "sy1", "k5", "k6"};

static void read_terms(const key_scope *keys, double terms[TERM_COUNT]) {
    json_object *list = key_lookup(keys, "distortion_params");
    if (list && !json_finite_array(list, P2 + 1, terms)) {
        key_refuse(keys, "distortion_params", "the 6 numbers k1, k2, k3, k4, p1, p2");
        memset(terms, 0, TERM_COUNT * sizeof *terms);
    }
    for (size_t i = list ? P2 + 1 : 0; i < TERM_COUNT; i++)
        terms[i] = key_number(keys, term_keys[i], any_number, 0);
}

/* A coefficient that the lens has no place for must not be lost. */
static void refuse_terms(const key_scope *keys, size_t first, size_t last, const char *wanted) {
    for (size_t i = first; i <= last; i++)
        if (key_is_in_use(key_lookup(keys, term_keys[i])))
            key_refuse(keys, term_keys[i], wanted);
}

static void read_perspective(const key_scope *keys, bool k4_divides) {
    double t[TERM_COUNT] = {0};
    read_terms(keys, t);
    refuse_terms(keys, SX1, SY1, "0, or set \"camera_model\" to THIN_PRISM_FISHEYE");
    if (!k4_divides)
        refuse_terms(keys, K5, K6, "0, or set \"camera_model\" to FULL_OPENCV");

    rf_camera *camera = &keys->view->image.camera;
    if (!k4_divides && t[K4] != 0)
        set_lens(camera, RF_LENS_POLYNOMIAL, t, P2 + 1);
    else
        set_lens(camera, RF_LENS_OPENCV,
                 (double[]){t[K1], t[K2], t[P1], t[P2], t[K3], t[K4], t[K5], t[K6]}, 8);
}

/* instant-ngp reads p1 and p2 into the places of k3 and k4, and takes all zeros for a pinhole. */
static void warn_if_instant_ngp_differs(const key_scope *keys, const double t[TERM_COUNT]) {
    bool overwritten = (key_lookup(keys, "p1") && (t[P1] != 0 || t[K3] != 0)) ||
                       (key_lookup(keys, "p2") && (t[P2] != 0 || t[K4] != 0));
    bool all_zero = t[K1] == 0 && t[K2] == 0 && t[K3] == 0 && t[K4] == 0;
    if ((overwritten || all_zero) && transforms_first_warning(keys->file, WARNING_LENS))
        cli_warn("%s: \"is_fisheye\" is read as it is meant, so rays differ from those of "
                 "instant-ngp, which %s",
                 keys->file->path,
                 overwritten ? "takes p1 and p2 for k3 and k4"
                             : "takes a fisheye without distortion for a pinhole");
}

static void read_fisheye(const key_scope *keys) {
    double terms[TERM_COUNT] = {0};
    read_terms(keys, terms);
    refuse_terms(keys, K5, K6, "0, or use FISHEYE624 with \"distortion_params\"");
    set_lens(&keys->view->image.camera, RF_LENS_FISHEYE, terms, SY1 + 1);
    if (key_is_in_use(key_lookup(keys, "is_fisheye")))
        warn_if_instant_ngp_differs(keys, terms);
}

static void read_fisheye624(const key_scope *keys) {
    json_object *list = key_lookup(keys, "distortion_params");
    double terms[12] = {0};
    if (!list)
        refuse_terms(keys, K1, K6, "0, and give all 12 coefficients as \"distortion_params\"");
    else if (!json_finite_array(list, CLI_COUNT(terms), terms))
        key_refuse(keys, "distortion_params", "the 12 numbers k1..k6, p0, p1, s0..s3");
    set_lens(&keys->view->image.camera, RF_LENS_FISHEYE624, terms, CLI_COUNT(terms));
}

/* For the lenses that have one or two parameters of their own, named as in COLMAP. */
static void read_parameters(const key_scope *keys, rf_lens lens, const char *first,
                            const char *second) {
    static const char unused[] = "0, since this \"camera_model\" has no such coefficient";
    const char *const names[] = {first, second};
    double values[CLI_COUNT(names)] = {0};
    for (size_t i = 0; i < CLI_COUNT(names) && names[i]; i++) {
        if (!key_lookup(keys, names[i]))
            frame_reject(keys->view, "the %s lens has no \"%s\"; give it as a number",
                         rf_lens_name(lens), names[i]);
        values[i] = key_number(keys, names[i], any_number, 0);
    }
    refuse_terms(keys, K1, K6, unused);
    if (key_is_in_use(key_lookup(keys, "distortion_params")))
        key_refuse(keys, "distortion_params", unused);
    set_lens(&keys->view->image.camera, lens, values, CLI_COUNT(values));
}

/* The model that instant-ngp's switches choose, or NULL. */
static const colmap_lens *switched_model(const key_scope *keys, const char **key) {
    json_object *latlong = key_lookup(keys, "latlong");
    if (latlong && !key_is_in_use(latlong) && transforms_first_warning(keys->file, WARNING_LENS))
        cli_warn("%s: \"latlong\" is read as it is meant, so rays differ from those of "
                 "instant-ngp, which sees a panorama even where it is false",
                 keys->file->path);
    *key = key_is_in_use(latlong) ? "latlong" : "is_fisheye";
    json_object *value = key_lookup(keys, *key);
    if (!key_is_in_use(value))
        return NULL;
    if (json_object_is_type(value, json_type_string))
        key_refuse(keys, *key, "true or false, without quotes");
    return colmap_lens_by_name(value == latlong ? "EQUIRECTANGULAR" : "OPENCV_FISHEYE");
}

static const colmap_lens *model_named(json_object *value) {
    const char *name = json_name(value) ? json_name(value) : "";
    return colmap_lens_by_name(strcasecmp(name, "FISHEYE624") == 0 ? "RAD_TAN_THIN_PRISM_FISHEYE"
                                                                   : name);
}

/* Other tools' keys for "camera_model", such as Spectacular AI's "model". They count where they
 * name one of COLMAP's models, and nothing else has chosen one. */
static const colmap_lens *heed_other_keys(const key_scope *keys, const colmap_lens *chosen) {
    static const char *const others[] = {"model", "camera_type", "lens_model", "distortion_model"};
    for (size_t i = 0; i < CLI_COUNT(others); i++) {
        json_object *value = key_lookup(keys, others[i]);
        const colmap_lens *model = model_named(value);
        /* Spectacular AI's OPENCV is the full rational model, with k4 to k6 in the denominator. */
        if (model && model->lens == RF_LENS_OPENCV && key_lookup(keys, "k6"))
            model = colmap_lens_by_name("FULL_OPENCV");
        chosen = chosen ? chosen : model;
        if (value && (!model || model->lens != chosen->lens) &&
            transforms_first_warning(keys->file, WARNING_MODEL))
            cli_warn("%s: \"%s\" is %.60s and is not read; if it is the lens, give one of COLMAP's "
                     "models as \"camera_model\"",
                     keys->file->path, others[i], json_quote(value));
    }
    return chosen ? chosen : colmap_lens_by_name("OPENCV");
}

static const colmap_lens *find_model(const key_scope *keys) {
    const char *switch_key;
    const colmap_lens *switched = switched_model(keys, &switch_key);

    /* nerfstudio's converter writes a model for each frame when a capture has several. */
    json_object *named = json_member(keys->entry, "camera_model");
    named = named ? named : json_member(keys->top, "camera_model");
    if (!named)
        return heed_other_keys(keys, switched);

    const colmap_lens *model = model_named(named);
    if (!model)
        dataset_fail(keys->file->set,
                     "%s: the \"camera_model\" %.40s is not supported; convert the images to one "
                     "of COLMAP's models, such as PINHOLE or EQUIRECTANGULAR",
                     keys->file->path, json_quote(named));
    else if (switched && switched->lens != model->lens)
        dataset_fail(keys->file->set,
                     "%s: \"%s\" contradicts the \"camera_model\" %s; remove the wrong one",
                     keys->file->path, switch_key, json_name(named));
    return model ? heed_other_keys(keys, model) : NULL;
}

bool transforms_read_lens(const key_scope *keys) {
    const colmap_lens *model = find_model(keys);
    if (!model) {
        keys->view->state = FRAME_LEFT_OUT;
        return false;
    }
    const key_scope terms = key_scope_of_distortion(*keys);
    switch (model->lens) {
    case RF_LENS_FISHEYE:
        read_fisheye(&terms);
        break;
    case RF_LENS_FISHEYE624:
        read_fisheye624(&terms);
        break;
    case RF_LENS_FOV:
        read_parameters(keys, model->lens, "omega", NULL);
        break;
    case RF_LENS_DIVISION:
        read_parameters(keys, model->lens, "k", NULL);
        break;
    case RF_LENS_EUCM:
        read_parameters(keys, model->lens, "alpha", "beta");
        break;
    case RF_LENS_EQUIRECTANGULAR: /* neither nerfstudio nor instant-ngp distorts a panorama */
        keys->view->image.camera.lens = model->lens;
        break;
    default:
        read_perspective(&terms, strcmp(model->name, "FULL_OPENCV") == 0);
        break;
    }
    return true;
}
