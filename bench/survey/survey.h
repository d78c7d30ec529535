/* rayfeed-bench survey: renders an aerial survey of any size straight into a store. */
#ifndef RAYFEED_SURVEY_H
#define RAYFEED_SURVEY_H

/* Takes main's arguments, of which the first is "survey", and returns the exit status. */
int survey_command(int argc, char **argv);

#endif
