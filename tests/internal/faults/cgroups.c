/* Cores and memory follow the limits of control groups, on a machine whose files are made up. */
#include "scenarios.h"
#include "wrapping.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/launcher.h"

#define GIB (1024 * MIB)
#define TOP "/sys/fs/cgroup/"

enum { CORES = 64 };

typedef struct {
    const char *path, *text;
} kernel_file;

/* Ends with a NULL path. Without it, the machine is the real one. */
static const kernel_file *made_up;
static int bound_cores = CORES;

static bool is_same_path(const char *asked, const char *path) {
    for (; *asked && *asked == *path; asked++, path++)
        while (asked[0] == '/' && asked[1] == '/')
            asked++;
    return *asked == *path;
}

static FILE *open_text(const char *text) {
    return fmemopen((void *)text, strlen(text), "r");
}

STAND_IN(FILE *, fopen64, const char *path, const char *mode) {
    if (!made_up)
        return real_fopen64(path, mode);
    if (is_same_path(path, "/proc/meminfo"))
        return open_text("MemTotal: 104857600 kB\nMemFree: 1 kB\nMemAvailable: 52428800 kB\n");
    const kernel_file *file = made_up;
    while (file->path && !is_same_path(path, file->path))
        file++;
    return file->path ? open_text(file->text) : NULL;
}

STAND_IN(int, sched_getaffinity, pid_t process, size_t bytes, cpu_set_t *allowed) {
    if (!made_up)
        return real_sched_getaffinity(process, bytes, allowed);
    CPU_ZERO(allowed);
    for (int core = 0; core < (process == 0 ? bound_cores : CORES); core++)
        CPU_SET(2 * core, allowed);
    return 0;
}

static void assert_allowance(const kernel_file *files, uint32_t cores, uint64_t free_bytes,
                             uint64_t total_bytes) {
    rf_device_info info = RF_INIT(rf_device_info);
    made_up = files;
    const uint32_t counted = rf_cpu_count();
    const rf_status status = rf_device_query(RF_DEVICE_CPU, &info);
    made_up = NULL;
    assert_ok(status);
    assert_int_equal(counted, cores);
    assert_int_equal(info.free_bytes, free_bytes);
    assert_int_equal(info.total_bytes, total_bytes);
}

TEST(groups_without_limits) {
    static const kernel_file none[] = {{0}};
    static const kernel_file unlimited[] = {
        {"/proc/self/cgroup", "4:memory:/\n3:cpu:/\n0::/\n"},
        {TOP "cpu.max", "max 100000\n"},
        {TOP "memory.max", "max\n"},
        {TOP "cpu/cpu.cfs_quota_us", "-1\n"},
        {TOP "cpu/cpu.cfs_period_us", "100000\n"},
        {TOP "memory/memory.limit_in_bytes", "9223372036854771712\n"},
        {0}};
    assert_allowance(none, CORES, 50 * GIB, 100 * GIB);
    assert_allowance(unlimited, CORES, 50 * GIB, 100 * GIB);
}

TEST(a_container_with_version_2) {
    static const kernel_file files[] = {{"/proc/self/cgroup", "0::/\n"},
                                        {TOP "cpu.max", "250000 100000\n"},
                                        {TOP "memory.max", "4294967296\n"},
                                        {TOP "memory.stat", "anon 1073741824\nfile 999\n"},
                                        {0}};
    assert_allowance(files, 3, 3 * GIB, 4 * GIB);
}

TEST(a_container_with_version_1) {
    static const kernel_file files[] = {
        {"/proc/self/cgroup", "5:cpuset:/pod\n4:memory:/pod\n3:cpuacct,cpu:/pod\n0::/\n"},
        {TOP "cpu/cpu.cfs_quota_us", "50000\n"},
        {TOP "cpu/cpu.cfs_period_us", "100000\n"},
        {TOP "memory/memory.limit_in_bytes", "2147483648\n"},
        {TOP "memory/memory.stat", "rss 1\ntotal_rss_huge 2\ntotal_rss 3221225472\n"},
        {0}};
    assert_allowance(files, 1, 0, 2 * GIB);
}

TEST(a_step_of_a_job_on_a_cluster) {
    static const kernel_file files[] = {{"/proc/self/cgroup", "0::/jobs/job:7/step\n"},
                                        {TOP "jobs/cpu.max", "3200000 100000\n"},
                                        {TOP "jobs/memory.max", "68719476736\n"},
                                        {TOP "jobs/memory.stat", "anon 66571993088\n"},
                                        {TOP "jobs/job:7/memory.max", "8589934592\n"},
                                        {TOP "jobs/job:7/step/cpu.max", "400000 50000\n"},
                                        {TOP "jobs/job:7/step/memory.max", "max\n"},
                                        {0}};
    assert_allowance(files, 8, 2 * GIB, 8 * GIB);
}

TEST(ranks_share_the_cores_of_their_node) {
    static const kernel_file none[] = {{0}};
    static const struct {
        const char *environment[4];
        int bound_cores;
        uint32_t local_ranks, cores;
    } cases[] = {
        {{NULL}, CORES, 0, CORES},
        {{"LOCAL_WORLD_SIZE=8"}, CORES, 0, 8},
        {{"LOCAL_WORLD_SIZE=8"}, CORES, 2, 32},
        {{"LOCAL_WORLD_SIZE=4", "SLURM_STEP_TASKS_PER_NODE=1(x2)"}, 32, 0, 8},
        {{"OMPI_COMM_WORLD_LOCAL_SIZE=8"}, CORES, 0, 8},
        {{"OMPI_COMM_WORLD_LOCAL_SIZE=8"}, 32, 0, 8}, /* bound to a socket */
        {{"OMPI_COMM_WORLD_LOCAL_SIZE=2"}, 1, 0, 1},  /* bound to a core */
        {{"MPI_LOCALNRANKS=4", "SLURM_STEP_TASKS_PER_NODE=1"}, CORES, 0, 16},
        {{"SLURM_STEP_TASKS_PER_NODE=4", "SLURM_CPUS_ON_NODE=32"}, 32, 0, 8},
        {{"SLURM_STEP_TASKS_PER_NODE=4", "SLURM_CPUS_ON_NODE=32"}, 8, 0, 8},
        {{"SLURM_STEP_TASKS_PER_NODE=8(x2),4", "SLURM_NODEID=1"}, CORES, 0, 8},
        {{"SLURM_STEP_TASKS_PER_NODE=8(x2),4", "SLURM_NODEID=2"}, CORES, 0, 16},
        {{"SLURM_STEP_TASKS_PER_NODE=8,x", "SLURM_NODEID=5"}, CORES, 0, CORES},
        {{"SLURM_TASKS_PER_NODE=8", "SLURM_CPUS_ON_NODE=16"}, 16, 0, 16}, /* a batch script */
    };
    char **own_environment = environ;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        environ = (char **)cases[i].environment;
        made_up = none;
        bound_cores = cases[i].bound_cores;
        const uint32_t cores = rf_rank_cores(cases[i].local_ranks);
        environ = own_environment;
        made_up = NULL;
        bound_cores = CORES;
        check(cores == cases[i].cores, "case %zu gives %u cores, not %u", i, cores, cases[i].cores);
    }
}

int run_cgroup_scenarios(void) {
    const struct CMUnitTest cgroups[] = {
        cmocka_unit_test(groups_without_limits),
        cmocka_unit_test(a_container_with_version_2),
        cmocka_unit_test(a_container_with_version_1),
        cmocka_unit_test(a_step_of_a_job_on_a_cluster),
        cmocka_unit_test(ranks_share_the_cores_of_their_node),
    };
    return cmocka_run_group_tests(cgroups, NULL, NULL);
}
