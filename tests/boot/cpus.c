/* Quotas, read from made-up control groups of both versions. */
#include "boot/cpus.h"

#include "base/memory.h"
#include "support/test.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int enter_new_folder(void **state) {
    *state = sh_format("%s/shoal-cpus-XXXXXX", P_tmpdir);
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place) {
    (void)file, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(void **state) {
    int failed = chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}

static void write_file(const char *path, const char *text) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *folder = sh_format("%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
        free(folder);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int quota(void) { return sh_cpus_quota("membership", "./root"); }

static void the_tightest_ancestor_counts(void **state) {
    (void)state;
    assert_int_equal(quota(), INT_MAX);
    write_file("membership", "0::/outer/inner\n");
    write_file("root/outer/inner/cpu.max", "max 100000\n");
    assert_int_equal(quota(), INT_MAX);
    write_file("root/outer/inner/cpu.max", "800000 100000\n");
    assert_int_equal(quota(), 8);
    write_file("root/outer/cpu.max", "175000 50000\n");
    assert_int_equal(quota(), 3);
    write_file("root/cpu.max", "20000 100000\n");
    assert_int_equal(quota(), 1);
}

static void version_1_wins_where_it_has_the_controller(void **state) {
    (void)state;
    write_file("membership", "0::/\n5:cpuset:/other\n4:cpuacct,cpu:/job\n");
    write_file("root/cpu.max", "100000 100000\n");
    write_file("root/cpu/job/cpu.cfs_period_us", "100000\n");
    write_file("root/cpu/job/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(quota(), INT_MAX);
    write_file("root/cpu/job/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(quota(), 4);
}

static void a_container_sees_its_group_as_the_root(void **state) {
    (void)state;
    write_file("membership", "3:cpu,cpuacct:/docker/0123abcd\n");
    write_file("root/cpu/cpu.cfs_period_us", "100000\n");
    write_file("root/cpu/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(quota(), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_tightest_ancestor_counts, enter_new_folder, remove_folder),
        cmocka_unit_test_setup_teardown(version_1_wins_where_it_has_the_controller, enter_new_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_container_sees_its_group_as_the_root, enter_new_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
