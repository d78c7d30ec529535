/* A line on standard error that replaces itself, if that is a terminal. Any thread may use it. */
#ifndef RAYFEED_CLI_STATUS_LINE_H
#define RAYFEED_CLI_STATUS_LINE_H

__attribute__((format(printf, 1, 2))) void status_show(const char *format, ...);

/* Erases the line, as is needed before other output. cli_fail and cli_warn do so themselves. */
void status_clear(void);

#endif
