/* A name is a group and a letter: Blender writes "ViewLayer.Normal.X". Plain "R" is of the group
 * with no name. */
#include "exr_channels.h"

#include <stdlib.h>
#include <string.h>

/* Files list their channels by the alphabet, which would give B, G, R. */
static const char letter_order[] = "RGBUVXYZWA";

static const char *letter_of(const exr_channel *channel) {
    const char *dot = strrchr(channel->name, '.');
    return dot ? dot + 1 : channel->name;
}

static int compare_groups(const exr_channel *a, const exr_channel *b) {
    const ptrdiff_t length = letter_of(a) - a->name, other = letter_of(b) - b->name;
    return length == other ? memcmp(a->name, b->name, length) : (length > other) - (length < other);
}

static size_t rank_of(const exr_channel *channel) {
    const char *letter = letter_of(channel);
    const char *known = strlen(letter) == 1 ? strchr(letter_order, *letter) : NULL;
    return known ? (size_t)(known - letter_order) : sizeof letter_order;
}

/* Other names go by their numbers, so that c2 comes before c10. */
static int compare_channels(const void *a, const void *b) {
    const int by_group = compare_groups(a, b);
    const int by_letter = (rank_of(a) > rank_of(b)) - (rank_of(a) < rank_of(b));
    return by_group ? by_group : by_letter ? by_letter : strverscmp(letter_of(a), letter_of(b));
}

/* A run of the sorted channels. */
typedef struct group {
    exr_channel *channels;
    size_t count;
} group;

static group group_at(const exr_layout *layout, size_t first) {
    group found = {layout->channels + first, 0};
    while (first + found.count < layout->channel_count &&
           compare_groups(found.channels, found.channels + found.count) == 0)
        found.count++;
    return found;
}

static const exr_channel *find_letter(group within, char letter) {
    for (size_t i = 0; i < within.count; i++)
        if (strcmp(letter_of(&within.channels[i]), (char[]){letter, '\0'}) == 0)
            return &within.channels[i];
    return NULL;
}

static bool has_letters(group within, const char *letters) {
    return !*letters || (find_letter(within, *letters) && has_letters(within, letters + 1));
}

/* One way of saving colour or depth. */
typedef struct pattern {
    const char *group_end; /* "" for the group with no name, and NULL for any */
    const char *letters;
    const char *never_with; /* a letter that gives them another meaning, as X does to Y and Z */
} pattern;

/* The first that matches counts. */
static const pattern colors[] = {
    {"", "RGB", NULL},          {"", "Y", "X"},      {"", "V", "U"},
    {"Combined.", "RGB", NULL}, {NULL, "RGB", NULL},
};
static const pattern depths[] = {
    {"", "Z", "X"}, {"Depth.", "Z", NULL}, {NULL, "Z", "X"},
    {"", "Y", "X"}, {"", "V", "U"},        {NULL, "RGB", NULL},
};

static bool matches(group candidate, const pattern *wanted) {
    const char *name = candidate.channels->name, *end = letter_of(candidate.channels);
    const size_t length = wanted->group_end ? strlen(wanted->group_end) : 0;
    const bool is_named_so = length ? (size_t)(end - name) >= length &&
                                          memcmp(end - length, wanted->group_end, length) == 0
                                    : !wanted->group_end || end == name;
    return is_named_so && has_letters(candidate, wanted->letters) &&
           !(wanted->never_with && has_letters(candidate, wanted->never_with));
}

/* How many groups match. `found` becomes one of them. */
static size_t count_matches(const exr_layout *layout, const pattern *wanted, group *found) {
    size_t count = 0;
    for (size_t first = 0; first < layout->channel_count;) {
        const group candidate = group_at(layout, first);
        if (matches(candidate, wanted) && count++ == 0)
            *found = candidate;
        first += candidate.count;
    }
    return count;
}

static size_t take(exr_layout *layout, group from, const char *letters, bool with_alpha) {
    exr_channel taken[4];
    size_t count = 0;
    for (; *letters; letters++)
        taken[count++] = *find_letter(from, *letters);
    if (with_alpha && has_letters(from, "A"))
        taken[count++] = *find_letter(from, 'A');
    memcpy(layout->channels, taken, count * sizeof *taken);
    return count;
}

static size_t refuse(const exr_layout *layout, image_file *image, const char *problem,
                     const char *example) {
    char names[160] = "";
    size_t listed = 0;
    for (size_t length = 0; listed < layout->channel_count; listed++) {
        const char *name = layout->channels[listed].name;
        if (length + strlen(name) + sizeof ", " > sizeof names)
            break;
        length = (size_t)(stpcpy(stpcpy(names + length, listed ? ", " : ""), name) - names);
    }
    image_fail(image,
               "the EXR's channels (%s%s) %s; save the right ones in a file of their own, as with "
               "`oiiotool --ch %s`",
               names, listed < layout->channel_count ? " and more" : "", problem, example);
    return 0;
}

size_t exr_choose_channels(exr_layout *layout, image_file *image) {
    qsort(layout->channels, layout->channel_count, sizeof *layout->channels, compare_channels);
    if (layout->channel_count == 1)
        return 1;
    if (image->role == IMAGE_LAYER) {
        const size_t count = group_at(layout, 0).count;
        return count && count == layout->channel_count
                   ? count
                   : refuse(layout, image, "are not of one pass", "X=Normal.X,...");
    }
    const bool is_depth = image->role == IMAGE_DEPTH;
    const pattern *patterns = is_depth ? depths : colors;
    size_t count = 0;
    for (size_t i = 0; !count && i < (is_depth ? CLI_COUNT(depths) : CLI_COUNT(colors)); i++) {
        group found;
        count = count_matches(layout, &patterns[i], &found);
        if (count == 1)
            return take(layout, found, patterns[i].letters, !is_depth);
    }
    return is_depth ? refuse(layout, image, "do not hold exactly one depth map", "Z=NAME")
                    : refuse(layout, image, "do not hold exactly one picture", "R=NAME.R,...");
}
