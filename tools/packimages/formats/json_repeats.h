#ifndef PACKIMAGES_JSON_REPEATS_H
#define PACKIMAGES_JSON_REPEATS_H

/* Warns of each key that an object has twice, once for each name. json-c keeps the last value and
 * cannot tell of the others, so this goes over a text that json-c has accepted. */
void json_warn_of_repeats(const char *path, const char *text);

#endif
