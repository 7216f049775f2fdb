/* Nesting, misuse and printing, on the scripted clock of programs/scripted.c. */
#include "library.h"

#define SCRIPTED "CPROF_CLOCK=monotonic ./scripted "

#define assert_times(record, name, expected_calls, total, self)                                              \
    do {                                                                                                     \
        assert_int_equal(statistic_of(record, name, "calls"), expected_calls);                               \
        assert_int_equal(statistic_of(record, name, "total_ns"), total);                                     \
        assert_int_equal(statistic_of(record, name, "self_ns"), self);                                       \
    } while (0)

static int setup(void **state) {
    int status = library_setup(state);
    shell_ok(COMPILE PROGRAMS
             "scripted.c -o scripted" STATIC_LIBRARY
             " -Wl,--wrap=clock_gettime,--wrap=mallinfo2,--wrap=pthread_mutex_lock,--wrap=mmap");
    return status;
}

static void test_nesting_leaves_out_bookkeeping(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "nesting", 0);
    assert_times(record, "outer", 1, 2040, 1000);
    assert_times(record, "middle", 4, 1040, 1000);
    assert_times(record, "inner", 4, 40, 40);
    assert_int_equal(statistic_of(record, "middle", "min_ns"), 110);
    assert_int_equal(statistic_of(record, "middle", "last_ns"), 410);
    assert_int_equal(record->notes->len, 0);
    assert_true(record->complete);
}

static void test_recursion_counts_time_once(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "recursion", 0);
    assert_times(record, "recursive", 3, 302, 300);
    assert_times(record, "between", 2, 202, 2);
    assert_true(statistic_of(record, "recursive", "mean_ns") == 201);
}

static void test_every_way_out_of_a_block(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "exits", 0);
    assert_times(record, "left", 4, 40, 40);
}

/* The allocator rounds a block up: a small one by a few bytes, a large one to a page. */
static void test_heap_growth(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "heap", 0);
    assert_int_equal(statistic_of(record, "grow", "heap_calls"), 2);
    assert_in_range(statistic_of(record, "grow", "heap_min_bytes"), 10000, 10032);
    assert_in_range(statistic_of(record, "grow", "heap_max_bytes"), 4000000, 4000000 + 65536);
    assert_int_equal(statistic_of(record, "grow", "heap_total_bytes"),
                     statistic_of(record, "grow", "heap_min_bytes") +
                         statistic_of(record, "grow", "heap_max_bytes"));
    assert_int_equal(statistic_of(record, "shrink", "heap_max_bytes"),
                     -statistic_of(record, "grow", "heap_min_bytes"));
    assert_int_equal(statistic_of(record, "around", "heap_calls"), 0);
    assert_times(record, "grow", 2, 10, 0);
    assert_times(record, "around", 1, 10, 0);
}

static void test_names_from_one_buffer(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "one-buffer", 0);
    assert_times(record, "job 0", 10, 10, 10);
    assert_times(record, "job 2", 10, 30, 30);
}

static void test_read_and_reset(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "read-and-reset", 0);
    assert_int_equal(record->sites.count, 1);
    assert_times(record, "shared", 1, 20, 20);
}

static void test_no_lock_or_allocation_after_first_use(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "steady-state", 0);
    assert_times(record, "outer", 1000, 2040000, 1000000);
}

static void test_misuse_spares_other_rows(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "misuse", 0);
    assert_int_equal(record->sites.count, 4);
    assert_times(record, "sound", 1, 70, 40);
    assert_times(record, "first", 1, 30, 10);
    assert_times(record, "within", 1, 20, 20);
    assert_times(record, "second", 1, 3, 3);
    assert_int_equal(record->notes->len, 4);
    assert_contains(note_at(record, 0), "\"open at exit\" was still open when its thread or process");
    assert_contains(note_at(record, 1), "\"open in thread\" was still open when its thread or process");
    assert_contains(note_at(record, 2), "\"second\" was still open when a region around it ended");
    assert_string_equal(note_at(record, 3),
                        "region \"stray\\x1b\" ended without a begin (1 time); such an end is ignored");
}

static void test_long_jump(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "long-jump", 0);
    assert_times(record, "catcher", 1, 10, 10);
    assert_false(record->complete);
    assert_int_equal(record->notes->len, 1);
    assert_contains(note_at(record, 0), "\"thrower\" was still open when a region around it ended");
}

static void test_too_deep(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "too-deep", 0);
    assert_times(record, "base", 1, 1000000005, 0);
    assert_times(record, "deep", CPROF_MAX_DEPTH - 1, 1000000000, 1000000000);
    assert_times(record, "after", 1, 5, 5);
    assert_false(record->complete);
    assert_int_equal(record->notes->len, 2);
    assert_contains(note_at(record, 1), "\"deep\" was nested more than 65536 deep (10 times)");
}

static void test_bad_names(void **state G_GNUC_UNUSED) {
    g_autoptr(Profiler) record = record_run(SCRIPTED "bad-names", 0);
    assert_times(record, "(other)", 3, 30, 30);
    assert_int_equal(strlen(name_at(record, 1)), CPROF_MAX_NAME);
    assert_int_equal(record->notes->len, 1);
    assert_contains(note_at(record, 0), "(3 times); a process may have 65000 names of 1 to 1023 bytes");
}

static void test_table_and_csv(void **state G_GNUC_UNUSED) {
    const char *out = shell_ok(SCRIPTED "print | tr -s ' '")->out;
    assert_string_equal(
        out, " Calls Total Self Mean Stddev Min Median p99 Max Heap Region\n"
             " 1 2.00 s 2.00 s 2.00 s 0.00 ns 2.00 s 2.00 s 2.00 s 2.00 s - "
             "caf\xc3\xa9\\x0a\\x1b\\xc2\\x9b\\xff\n"
             " 2 3.00 us 3.00 us 1.50 us 0.71 ns 1.50 us 1.50 us 1.50 us 1.50 us - =cmd(\"a\",b)\n"
             " 0 0.00 ns 0.00 ns 0.00 ns 0.00 ns 0.00 ns 0.00 ns 0.00 ns 0.00 ns - stray\n"
             "warning: region \"stray\" ended without a begin (1 time); such an end is ignored\n"
             "name,thread,calls,total_ns,self_ns,last_ns,mean_ns,stddev_ns,min_ns,median_ns,p90_ns,p99_ns,"
             "max_ns,outliers,trimmed_mean_ns,trimmed_stddev_ns,heap_calls,heap_total_bytes,heap_min_bytes,"
             "heap_max_bytes,unmatched,crossed,left_open,too_deep,bad_name\n"
             "caf\xc3\xa9\\x0a\\x1b\\xc2\\x9b\\xff,1,1,2000000000,2000000000,2000000000,2000000000.00,0.00,"
             "2000000000,2000000000.00,2000000000.00,2000000000.00,2000000000,0,2000000000.00,0.00,0,,,,"
             "0,0,0,0,0\n"
             "\"'=cmd(\"\"a\"\",b)\",1,2,3001,3001,1501,1500.50,0.71,1500,1500.00,1501.00,1501.00,1501,0,"
             "1500.50,0.71,0,,,,0,0,0,0,0\n"
             "stray,1,0,0,0,0,0.00,0.00,0,0.00,0.00,0.00,0,0,0.00,0.00,0,,,,1,0,0,0,0\n");
    shell_ok(SCRIPTED "print");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nesting_leaves_out_bookkeeping),
        cmocka_unit_test(test_recursion_counts_time_once),
        cmocka_unit_test(test_every_way_out_of_a_block),
        cmocka_unit_test(test_heap_growth),
        cmocka_unit_test(test_names_from_one_buffer),
        cmocka_unit_test(test_read_and_reset),
        cmocka_unit_test(test_no_lock_or_allocation_after_first_use),
        cmocka_unit_test(test_misuse_spares_other_rows),
        cmocka_unit_test(test_long_jump),
        cmocka_unit_test(test_too_deep),
        cmocka_unit_test(test_bad_names),
        cmocka_unit_test(test_table_and_csv),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
