/* What reaches the reader, however threads and processes end and whatever keeps them from recording. */
#include "base/error.h"
#include "library.h"
#include "regions/record.h"

static int setup(void **state) {
    int status = library_setup(state);
    shell_ok(COMPILE PROGRAMS "lives.c -o lives" STATIC_LIBRARY " -Wl,--wrap=posix_fallocate,--wrap=madvise");
    return status;
}

static void check_work(const char *command, int status, uint64_t calls) {
    g_autoptr(Profiler) record = record_run(command, status);
    assert_int_equal(statistic_of(record, "work", "calls"), calls);
    assert_int_equal(record->notes->len, 0);
    assert_true(record->complete);
}

static void test_silent_when_left_alone(void **state G_GNUC_UNUSED) {
    const Ran *ran = shell_ok("mkdir quiet && cd quiet && ../lives fork && ls -A . && ls -A \"$TMPDIR\"");
    assert_string_equal(ran->out, "");
    assert_string_equal(ran->err, "");
}

static void test_no_regions(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run("./lives", 2);
    assert_int_equal(record->sites.count + record->notes->len, 0);
    assert_true(record->complete);
}

static void test_true_to_the_clock(void **state G_GNUC_UNUSED) {
    shell_ok("./lives true-to-the-clock && CPROF_CLOCK=monotonic ./lives true-to-the-clock");
}

static void test_sudden_ends(void **state G_GNUC_UNUSED) {
    check_work("./lives killed; exit $?", 128 + 9, 5);
    check_work("./lives _exit", 0, 5);
}

static void test_exec_is_one_process(void **state G_GNUC_UNUSED) {
    check_work("./lives exec", 0, 8);
    g_autoptr(Profiler) split = read_records(DETAIL_THREADS | DETAIL_PROCESSES);
    assert_int_equal(split->sites.count, 1);
}

static void test_children_count_once(void **state G_GNUC_UNUSED) {
    static const char *const commands[] = {"./lives fork", "./lives clone", "./lives fork-on-old-kernel"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        check_work(commands[i], 0, 5);
        g_autoptr(Profiler) split = read_records(DETAIL_PROCESSES);
        assert_int_equal(split->sites.count, 3);
        assert_int_equal(statistic_of(split, "across", "calls"), 1);
        assert_true(task_at(split, 1)->process < task_at(split, 2)->process);
    }
    check_work("./lives fork-while-reading", 0, 21);
}

static void test_late_threads_share_a_record(void **state G_GNUC_UNUSED) {
    check_work("./lives many-threads", 0, CPROF_MAX_THREADS + 500);
    g_autoptr(Profiler) split = read_records(DETAIL_THREADS | DETAIL_PROCESSES);
    assert_int_equal(split->sites.count, CPROF_MAX_THREADS + 1);
    for (unsigned i = 0; i <= CPROF_MAX_THREADS; i++) {
        assert_int_equal(task_at(split, i)->thread, i);
        assert_int_equal(statistic_at(split, i, "calls"), i == 0 ? 500 : 1);
    }
    shell_ok("test $(cat records/* | wc -c) -le %zu",
             (CPROF_MAX_THREADS + 257) * sizeof(struct cprof_record));
}

static void test_host_that_drops_environment_and_descriptors(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run("./lives tidy-host", 0);
    assert_int_equal(record->sites.count, 601);
    assert_true(record->complete);
}

static void test_failure_to_record_is_seen(void **state G_GNUC_UNUSED) {
    static const char *const commands[] = {"./lives full-at-start", "./lives small-files",
                                           "./lives no-descriptors", "./lives no-memory"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Profiler) record = record_run(commands[i], 0);
        assert_false(record->complete);
    }
    g_autoptr(Profiler) partial = record_run("./lives full-later", 0);
    assert_false(partial->complete);
    assert_int_equal(statistic_of(partial, "work", "calls"), 5);
    shell_ok("CPROF_REGIONS_DIR=/no/such/folder ./lives fork");
}

static void test_daemons_are_counted(void **state G_GNUC_UNUSED) {
    assert_contains(shell_ok("cprof regions --format csv --show calls ./lives daemons")->out, "work,206\n");
    assert_contains(shell_ok("cprof regions --format csv --show calls -- env -i ./lives tidy-host")->out,
                    "work,1\n");
}

static void test_sandboxed_programs_are_counted(void **state G_GNUC_UNUSED) {
    const char *regions = "cprof regions --format csv --show calls -- sh -c './lives _exit; env -i";
    assert_contains(shell_ok("%s prlimit --locks=unlimited ./lives _exit'", regions)->out, "work,10\n");
    if (shell("unshare -rn true")->status != 0)
        skip();
    assert_contains(shell_ok("%s prlimit --locks=unlimited unshare -rn ./lives _exit'", regions)->out,
                    "work,10\n");
    assert_contains(shell_expect(4, "%s unshare -rn ./lives shut-in'", regions)->err, "out of its reach");
}

static void test_open_call_is_not_judged(void **state G_GNUC_UNUSED) {
    assert_contains(shell_expect(4, "cprof regions --limit work:calls=100 ./lives exit-inside 2>&1")->out,
                    "still open");
}

static void test_unmeasured_heap_has_no_value(void **state G_GNUC_UNUSED) {
    const char *rows = shell_ok("cprof regions --format csv --show heap_max_bytes ./lives heap")->out;
    assert_contains(rows, "none,0\n");
    assert_contains(rows, "some,100");
    assert_contains(rows, "work,\n");
    shell_expect(2, "cprof regions --limit work:heap_max_bytes=0 ./lives heap");

    shell_ok(COMPILE "-shared -fPIC " PROGRAMS "allocator.c -o allocator.so");
    const Ran *ran = shell_ok("cprof regions --format json --env LD_PRELOAD=./allocator.so ./lives heap");
    assert_lacks(ran->out, "heap_max_bytes");
    assert_contains(ran->out, "glibc's malloc");
    shell_expect(4, "cprof regions -- sh -c './lives heap; LD_PRELOAD=./allocator.so ./lives heap'");
}

static void check_refused(const char *message) {
    g_autoptr(GError) error = NULL;
    assert_null(regions_read("records", 0, &error));
    assert_true(g_error_matches(error, CPROF_ERROR, CPROF_ERROR_MEASUREMENT));
    assert_contains(error->message, message);
}

static void overwrite(size_t offset, size_t size) {
    profiler_free(record_run("./lives plain", 0));
    shell_ok("yes | dd of=$(ls -S records/* | head -n 1) bs=1 seek=%zu count=%zu conv=notrunc", offset, size);
}

static void test_damaged_files(void **state G_GNUC_UNUSED) {
    const size_t first = sizeof(struct cprof_file_header);
    overwrite(0, 1);
    check_refused("damaged");
    overwrite(offsetof(struct cprof_file_header, version), 1);
    check_refused("writes format");
    overwrite(offsetof(struct cprof_file_header, records), 8);
    check_refused("damaged");
    overwrite(first + offsetof(struct cprof_record, name), CPROF_MAX_NAME + 1);
    check_refused("damaged");
    overwrite(first + offsetof(struct cprof_record, buckets), 8);
    check_refused("damaged");
    shell_ok("rm -r records");
    check_refused("No such file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_silent_when_left_alone),
        cmocka_unit_test(test_no_regions),
        cmocka_unit_test(test_true_to_the_clock),
        cmocka_unit_test(test_sudden_ends),
        cmocka_unit_test(test_exec_is_one_process),
        cmocka_unit_test(test_children_count_once),
        cmocka_unit_test(test_late_threads_share_a_record),
        cmocka_unit_test(test_host_that_drops_environment_and_descriptors),
        cmocka_unit_test(test_failure_to_record_is_seen),
        cmocka_unit_test(test_daemons_are_counted),
        cmocka_unit_test(test_sandboxed_programs_are_counted),
        cmocka_unit_test(test_open_call_is_not_judged),
        cmocka_unit_test(test_unmeasured_heap_has_no_value),
        cmocka_unit_test(test_damaged_files),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
