/* rayfeed-bench survey: renders an aerial survey of any size straight into a store. */
#ifndef RAYFEED_SURVEY_H
#define RAYFEED_SURVEY_H

int survey_command(int argc, char **argv);

#endif
