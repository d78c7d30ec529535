/* The commands of rayfeed, each in the file of its name. They return the exit status. */
#ifndef RAYFEED_COMMANDS_H
#define RAYFEED_COMMANDS_H

int info_command(int argc, char **argv);
int preview_command(int argc, char **argv);
int verify_command(int argc, char **argv);
int export_command(int argc, char **argv);
int plan_command(int argc, char **argv);
int sample_command(int argc, char **argv);

#endif
