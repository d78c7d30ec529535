/* The cores and memory that this process may use: the machine's, cut down by its control groups. */
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/portable.h"

/* Reads the line of a file in /proc or /sys that starts with `label`, and returns its number after
 * `skipped` earlier ones. It is 0 if missing, or if it is "max" or -1, which stand for no limit. */
static uint64_t read_number(const char *folder, const char *name, const char *label, int skipped) {
    char path[PATH_MAX + NAME_MAX], line[256];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, label, strlen(label)) == 0;
    (void)fclose(file);

    long long number = 0;
    char *rest = line + strlen(label);
    for (int i = 0; found && i <= skipped; i++)
        number = strtoll(rest, &rest, 10);
    return number > 0 ? (uint64_t)number : 0;
}

typedef void group_visitor(const char *folder, void *context);

/* Visits the group and each of its ancestors. In a container the path may be the host's, and the
 * process's own group then appears as the root. */
static void visit_upwards(const char *controllers, const char *group, group_visitor *visit,
                          void *context) {
    char folder[PATH_MAX];
    const int top = snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s", controllers);
    if (top >= (int)sizeof folder)
        return;
    (void)snprintf(folder + top, sizeof folder - top, "%s/", strcmp(group, "/") ? group : "");
    for (char *slash; (slash = strrchr(folder + top, '/'));) {
        *slash = '\0';
        visit(folder, context);
    }
}

/* Visits the process's groups and all that hold them, since Slurm and systemd set their limits
 * further up. Version 2 lists no controllers, and version 1 has a folder for each. */
static void visit_groups(const char *controller, group_visitor *visit, void *context) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        (void)strsep(&rest, ":");
        char *listed = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        for (const char *name; group && (name = strsep(&listed, ","));)
            if (!*name || strcmp(name, controller) == 0)
                visit_upwards(name, group, visit, context);
    }
    (void)fclose(file);
}

static void apply_quota(uint64_t *cores, uint64_t quota, uint64_t period) {
    if (quota && period)
        *cores = RF_MIN(*cores, rf_divide_up(quota, period));
}

static void limit_cores(const char *folder, void *cores) {
    apply_quota(cores, read_number(folder, "cpu.max", "", 0),
                read_number(folder, "cpu.max", "", 1));
    apply_quota(cores, read_number(folder, "cpu.cfs_quota_us", "", 0),
                read_number(folder, "cpu.cfs_period_us", "", 0));
}

static uint32_t within_quota(int allowed) {
    uint64_t cores = RF_MAX(allowed, 1);
    visit_groups("cpu", limit_cores, &cores);
    return (uint32_t)cores;
}

uint32_t rf_cpu_count(void) {
    cpu_set_t allowed;
    return within_quota(sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : (int)sysconf(_SC_NPROCESSORS_ONLN));
}

/* Launchers do not change the affinity of process 1, so it shows all the cores of the machine or
 * container. */
uint32_t rf_unbound_cpu_count(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(1, sizeof allowed, &allowed) != 0)
        return rf_cpu_count();
    return RF_MAX(within_quota(CPU_COUNT(&allowed)), rf_cpu_count());
}

typedef struct memory {
    uint64_t free_bytes, total_bytes;
} memory;

/* Only anonymous memory counts as used, since Linux reclaims the page cache at the limit. */
static void apply_limit(memory *room, const char *folder, const char *name, const char *in_use) {
    const uint64_t limit = read_number(folder, name, "", 0);
    if (!limit)
        return;
    const uint64_t used = read_number(folder, "memory.stat", in_use, 0);
    room->total_bytes = RF_MIN(room->total_bytes, limit);
    room->free_bytes = RF_MIN(room->free_bytes, limit - RF_MIN(used, limit));
}

static void limit_memory(const char *folder, void *room) {
    apply_limit(room, folder, "memory.max", "anon ");
    apply_limit(room, folder, "memory.limit_in_bytes", "total_rss ");
}

void rf_host_memory(uint64_t *free_bytes, uint64_t *total_bytes) {
    memory room = {read_number("/proc", "meminfo", "MemAvailable:", 0) * 1024,
                   read_number("/proc", "meminfo", "MemTotal:", 0) * 1024};
    visit_groups("memory", limit_memory, &room);
    *free_bytes = room.free_bytes;
    *total_bytes = room.total_bytes;
}
