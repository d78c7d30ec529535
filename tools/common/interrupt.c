#include "interrupt.h"

#include "cli.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static const char *_Atomic path_to_remove;
static char partial_store[PATH_MAX];
static atomic_bool partial_store_is_kept;

/* Safe in a signal handler. */
static void clean_up(void) {
    static const char hint[] = "\nWhat is packed so far is kept; run the same command to go on.\n";
    const char *path = path_to_remove;
    if (path)
        unlink(path);
    if (partial_store_is_kept)
        (void)!write(STDERR_FILENO, hint, sizeof hint - 1);
}

void interrupt_exit(void) {
    clean_up();
    _exit(CLI_FAILED);
}

/* Exiting by the same signal lets a calling shell stop its loop too. */
static void on_stop_signal(int number) {
    clean_up();
    signal(number, SIG_DFL);
    raise(number);
}

void interrupt_removes(const char *path) {
    path_to_remove = path;
    for (size_t i = 0; i < CLI_COUNT(stop_signals); i++) {
        struct sigaction previous;
        sigaction(stop_signals[i], NULL, &previous);
        if (previous.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(stop_signals[i], &(struct sigaction){.sa_handler = on_stop_signal}, NULL);
    }
}

rf_status interrupt_open_writer(const char *path, const rf_writer_options *options,
                                rf_writer **writer) {
    sigset_t held;
    sigset_t previous;
    sigemptyset(&held);
    for (size_t i = 0; i < CLI_COUNT(stop_signals); i++)
        sigaddset(&held, stop_signals[i]);
    char *target = realpath(path, NULL); /* the writer follows a link */
    snprintf(partial_store, sizeof partial_store, "%s.partial", target ? target : path);
    free(target);

    /* Until the call returns, the file may be another writer's. */
    pthread_sigmask(SIG_BLOCK, &held, &previous);
    rf_status status = rf_writer_open(path, options, writer);
    partial_store_is_kept = status == RF_OK && options->resume;
    interrupt_removes(status == RF_OK && !options->resume ? partial_store : NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status;
}

void interrupt_close_writer(rf_writer *writer) {
    rf_writer_close(writer);
    if (partial_store_is_kept && access(partial_store, F_OK) == 0)
        cli_warn("what is packed so far is kept in %s, and the next run goes on from it",
                 partial_store);
    partial_store_is_kept = false;
    path_to_remove = NULL;
}
