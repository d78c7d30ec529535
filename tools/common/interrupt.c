#include "interrupt.h"

#include "cli.h"
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static char partial_path[PATH_MAX];
static bool resumable;
static atomic_bool partial_is_ours;

void interrupt_abandon_writer(void) {
    static const char hint[] = "\nWhat is packed so far is kept; run the same command to go on.\n";
    if (partial_is_ours && !resumable)
        unlink(partial_path);
    else if (partial_is_ours && write(STDERR_FILENO, hint, sizeof hint - 1) < 0)
        return;
}

/* Dying of the same signal lets a calling shell stop its loop too. */
static void on_stop_signal(int number) {
    interrupt_abandon_writer();
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_unless_ignored(int number) {
    struct sigaction previous;
    sigaction(number, NULL, &previous);
    if (previous.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(number, &(struct sigaction){.sa_handler = on_stop_signal}, NULL);
}

rf_status interrupt_open_writer(const char *path, const rf_writer_options *options,
                                rf_writer **writer) {
    sigset_t held;
    sigset_t previous;
    sigemptyset(&held);
    for (size_t i = 0; i < CLI_COUNT(stop_signals); i++) {
        sigaddset(&held, stop_signals[i]);
        catch_unless_ignored(stop_signals[i]);
    }
    signal(SIGXFSZ, SIG_IGN); /* a file size limit then fails the write, as a full disk does */
    snprintf(partial_path, sizeof partial_path, "%s.partial", path);

    /* Until the call returns, the file may be another writer's. */
    pthread_sigmask(SIG_BLOCK, &held, &previous);
    rf_status status = rf_writer_open(path, options, writer);
    resumable = options->resume;
    partial_is_ours = status == RF_OK;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status;
}

void interrupt_close_writer(rf_writer *writer) {
    rf_writer_close(writer);
    if (partial_is_ours && resumable && access(partial_path, F_OK) == 0)
        cli_warn("what is packed so far is kept in %s, and the next run goes on from it",
                 partial_path);
    partial_is_ours = false;
}
