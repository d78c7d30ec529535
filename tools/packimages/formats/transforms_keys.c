/* Looks up a frame's keys, which may stand in the frame or at the top level. */
#include "transforms.h"

#include <math.h>

bool transforms_first_warning(transforms_file *file, transforms_warning warning) {
    bool first = !file->warned[warning];
    file->warned[warning] = true;
    return first;
}

static void warn_of_conflict(transforms_file *file, const char *key) {
    if (transforms_first_warning(file, WARNING_CONFLICT))
        cli_warn("%s: \"%s\" differs between the top level and a frame; as in nerfstudio, the top "
                 "level wins",
                 file->path, key);
}

static bool same_value(json_object *a, json_object *b) {
    return json_object_equal(a, b) || json_finite(a) == json_finite(b);
}

json_object *key_lookup(const key_scope *keys, const char *key) {
    json_object *own = json_member(keys->entry, key);
    json_object *top = json_member(keys->top, key);
    if (!own || !top || !keys->file->dialect->top_level_wins)
        return own ? own : top;
    if (!same_value(own, top))
        warn_of_conflict(keys->file, key);
    return top;
}

const char *key_first(const key_scope *keys, const char *const *names) {
    while (*names && !key_lookup(keys, *names))
        names++;
    return *names;
}

bool key_is_off(const key_scope *keys, const char *key) {
    json_object *value = key_lookup(keys, key);
    return value && !key_is_in_use(value);
}

/* A bad value at the top level is one problem of the file, not one of every frame. */
void key_refuse(const key_scope *keys, const char *key, const char *wanted) {
    json_object *value = key_lookup(keys, key);
    if (value != json_member(keys->top, key)) {
        frame_reject(keys->view, "\"%s\" is %.80s; make it %s", key, json_quote(value), wanted);
        return;
    }
    dataset_fail(keys->file->set, "%s: \"%s\" is %.80s; make it %s", keys->file->path, key,
                 json_quote(value), wanted);
    if (keys->view->state == FRAME_GOOD)
        keys->view->state = FRAME_LEFT_OUT;
}

const number_range any_number = {-INFINITY, INFINITY, "a finite number"};
const number_range positive_number = {0, INFINITY, "a number above 0"};

double key_number(const key_scope *keys, const char *key, number_range allowed, double if_absent) {
    json_object *value = key_lookup(keys, key);
    if (!value)
        return if_absent;
    double result = json_finite(value);
    if (result > allowed.low && result < allowed.high)
        return result;
    key_refuse(keys, key, allowed.description);
    return if_absent;
}

key_scope key_scope_of_distortion(key_scope keys) {
    static const char *const terms[] = {"k1", "k2", "k3", "p1", "p2", "distortion_params"};
    bool replaced = false;
    for (size_t i = 0; keys.file->dialect->top_level_wins && i < CLI_COUNT(terms); i++)
        replaced |= json_member(keys.top, terms[i]) != NULL;
    if (!replaced)
        return keys;
    for (size_t i = 0; i < CLI_COUNT(terms); i++) {
        json_object *own = json_member(keys.entry, terms[i]);
        if (own && !same_value(own, json_member(keys.top, terms[i])))
            warn_of_conflict(keys.file, terms[i]);
    }
    keys.entry = NULL;
    return keys;
}
