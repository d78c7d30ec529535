/* Names files that are not used, each once, with the option that would use them. */
#ifndef PACKIMAGES_ADVICE_H
#define PACKIMAGES_ADVICE_H

#include "dataset.h"
#include "telltales.h"

typedef struct adviser {
    dataset *set;
    const dataset *earlier;    /* the datasets before it in the store, which may share folders */
    size_t named[NOTHING + 1]; /* of each kind; the last counts other datasets */
} adviser;

/* Whether to say nothing: the options or the dataset settle such files, or enough are named. */
bool is_settled(const adviser *advice, content holds, const char *name);

/* `argument` is what the option would be given: NULL if it cannot read the files as they are. */
void pass_over(adviser *advice, content holds, const char *path, const char *argument);

/* The same in the caller's words. `advise` warns. `mention` only adds a line to the summary, for
 * files that sound datasets have too. */
CLI_PRINTF(4)
void advise(adviser *advice, content holds, const char *path, const char *format, ...);
CLI_PRINTF(4)
void mention(adviser *advice, content holds, const char *path, const char *format, ...);

#endif
