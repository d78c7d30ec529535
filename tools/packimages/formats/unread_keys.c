#include "unread_keys.h"

#include "alloc.h"
#include "json_output.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A key has the first topic whose words it contains. Case, digits and punctuation only separate a
 * key's words, and a final s does not count: "c2w" is c_w, and "distCoeffs" dist_coeff. */
static const struct {
    const char *name, *words;
} topics[] = {
    {"depth", "depth disparity"},
    {"masks", "mask silhouette foreground segmentation matte"},
    {"normals", "normal"},
    {"splits", "split train training val validation test testing eval holdout held_out"},
    {"lens", "lens focal fl fx fy cx cy ppx ppy fov fovx fovy hfov vfov intrinsic principal skew k "
             "distortion dist_coeff dist_coef dist_param radial tangential fisheye xi projection "
             "calibration shutter pixel_aspect pixel_center sensor_width sensor_height crop "
             "camera_type camera_model camera_param camera_matrix camera_angle"},
    {"poses", "pose extrinsic c_w w_c cam_world world_cam camtoworld worldtocam to_world to_camera "
              "transform transformation matrix mat rotation quaternion qvec tvec translation "
              "position convention coordinate axes opengl opencv handedness"},
    {"bounds", "aabb bbox box bound bounding near far znear zfar radius sphere scene_center "
               "scene_scale"},
    {"points", "points point_cloud pointcloud ply"},
};

enum { MAX_KEY_BYTES = 64, SPELLING_BYTES = 2 * MAX_KEY_BYTES + 3 };

/* "distCoeffs2" becomes "_dist_coeffs_". */
static void spell_out(const char *key, char spelling[SPELLING_BYTES]) {
    const unsigned char *letters = (const unsigned char *)key;
    char *end = spelling;
    *end++ = '_';
    for (size_t i = 0; letters[i] && i < MAX_KEY_BYTES; i++) {
        const bool starts_word = i > 0 && isupper(letters[i]) && islower(letters[i - 1]);
        if ((starts_word || !isalpha(letters[i])) && end[-1] != '_')
            *end++ = '_';
        if (isalpha(letters[i]))
            *end++ = (char)tolower(letters[i]);
    }
    *end++ = '_';
    *end = '\0';
}

typedef bool word_test(const char *text, const char *word, size_t length);

static bool is_word(const char *key, const char *word, size_t length) {
    return strncmp(key, word, length) == 0 && !key[length];
}

static bool contains_word(const char *spelling, const char *word, size_t length) {
    for (const char *at = spelling; (at = strchr(at, '_'));)
        if (strncmp(++at, word, length) == 0 && at[length + (at[length] == 's')] == '_')
            return true;
    return false;
}

static bool any_word(const char *words, word_test *test, const char *text) {
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (test(text, words, length))
            return true;
    return false;
}

static const char *topic_of_name(const char *key) {
    char spelling[SPELLING_BYTES];
    spell_out(key, spelling);
    for (size_t i = 0; i < CLI_COUNT(topics); i++)
        if (any_word(topics[i].words, contains_word, spelling))
            return topics[i].name;
    /* These are too short to count as a word within a longer key. */
    if (any_word("D dist s1 s2 s3 s4 b1 b2", is_word, key))
        return "lens";
    return any_word("R T", is_word, key) ? "poses" : NULL;
}

/* A key such as "camera" is given away by the keys inside it, and "subset" by its value. */
static const char *topic_of(const char *key, json_object *value) {
    const char *topic = topic_of_name(key);
    if (!topic && json_object_is_type(value, json_type_string) &&
        any_word("train val test eval", is_word, json_object_get_string(value)))
        return "splits";
    if (!json_object_is_type(value, json_type_object))
        return topic;
    json_object_iter inner;
    json_object_object_foreachC(value, inner) {
        if (!topic && key_is_in_use(inner.val))
            topic = topic_of_name(inner.key);
    }
    return topic;
}

static void add_key(unread_keys *unread, const char *key, const char *topic) {
    if (unread->count++ >= LISTED_PROBLEMS)
        return;
    json_object *name = cli_json_text(key);
    char *before = unread->listed;
    unread->listed = format_text("%s%s%.*s (%s)", before ? before : "", before ? ", " : "",
                                 MAX_KEY_BYTES, json_quote(name), topic);
    json_object_put(name);
    free(before);
}

void unread_keys_add(unread_keys *unread, json_object *object, const char *known) {
    if (!json_object_is_type(object, json_type_object))
        return;
    unread->seen = unread->seen ? unread->seen : cli_json_object();
    json_object_iter member;
    json_object_object_foreachC(object, member) {
        const bool may_be_an_index = json_length(member.val) == 1; /* "test_ids": [0] */
        if (json_member(unread->seen, member.key) ||
            !(key_is_in_use(member.val) || may_be_an_index))
            continue;
        cli_json_set_flag(unread->seen, member.key, true);
        const char *topic =
            any_word(known, is_word, member.key) ? NULL : topic_of(member.key, member.val);
        if (topic)
            add_key(unread, member.key, topic);
    }
}

void unread_keys_warn(unread_keys *unread, const char *path) {
    if (unread->count)
        cli_warn("%s: these keys are not read, though their names say that they may matter: %s%s; "
                 "docs/pose-formats.md has the keys to use instead",
                 path, unread->listed, unread->count > LISTED_PROBLEMS ? " and more" : "");
    json_object_put(unread->seen);
    free(unread->listed);
    *unread = (unread_keys){0};
}

void warn_of_unread_keys(json_object *object, const char *known, const char *path) {
    unread_keys unread = {0};
    unread_keys_add(&unread, object, known);
    unread_keys_warn(&unread, path);
}
