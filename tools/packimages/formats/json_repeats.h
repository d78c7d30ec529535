#ifndef PACKIMAGES_JSON_REPEATS_H
#define PACKIMAGES_JSON_REPEATS_H

/* Finds a key that an object has twice. json-c keeps the last value and cannot tell of the others,
 * so this goes over a text that json-c has accepted. Returns where the repeat stands, at its
 * opening quote, or NULL; of several, one of the outermost. `length` counts both quotes. */
const char *json_find_repeated_key(const char *text, int *length);

#endif
