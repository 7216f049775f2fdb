/* -o and --save never take a file that the command also uses for something else. */
#include "support/profile.h"

static int files_setup(void **state) {
    int failed = scratch_setup(state);
    shell_ok("mkdir d && ln -s d l && ln -s d/z dangling && cp \"$ROOT/fixtures/small.callgrind\" kept");
    shell_ok("cp kept data && cp kept 'my data' && cp kept d/in && ln data hard && ln -s data soft");
    return failed;
}

static void assert_refused(const char *line) {
    assert_contains(shell_expect(2, "{ %s; }", line)->err, "name another file");
    shell_ok("cmp kept data && cmp kept 'my data' && cmp kept d/in && test ! -e d/z");
}

static void spares_a_file_named_inside_an_argument(void **state) {
    (void)state;
    const char *lines[] = {
        "cprof call -o data -- dd if=data",
        "cprof call --save data -- true --input=./data",
        "cprof call -o data -- true -idata",
        "cprof call -o data -- true -vidata",
        "cprof call -o data -- true @data",
        "cprof call -o data -- true a,data,b",
        "cprof cache -o data -- sh -c 'wc -l <data|cat'",
        "cprof regions -o data -- sh -c 'cat \"hard\"'",
        "cprof call -o soft -- true \"file:$PWD/data\"",
        "cprof call -o 'my data' -- sh -c \"cat 'my data'\"",
        "cprof call -o d/in -- sh -c 'cd l && cat in'",
        "DIR=d cprof call -o d/in -- sh -c 'cat ${DIR}/in'",
        "HOME=$PWD cprof call -o data -- sh -c 'cat ~/data'",
        "cprof call -o d/z -- dd of=l/z",
        "cprof call -o data --env INPUT=data true",
        "INPUT=x:data cprof call -o data --env INPUT true",
        "cprof call -o data --valgrind-arg=--suppressions=data true",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_refused(lines[i]);
    if (has_fast_engine())
        assert_refused("cprof call -o data --ready true --during 'cat data' true");
    shell_ok("cp kept a && cprof call -o a -- true metadata -va.b --data d/data");
}

static void spares_redirected_streams_and_linked_folders(void **state) {
    (void)state;
    const char *lines[] = {
        "cprof report - -o data <data",
        "cprof report - --save hard <data",
        "cprof report kept --baseline - -o data <data",
        "cprof report - -o /dev/stdin <data",
        "cprof report data >>data",
        "cprof diff data kept >>data",
        "cprof call true --baseline data >>data",
        "cprof call true -o data >>data",
        "cprof report kept --save data >>data",
        "cprof report kept --save /dev/stdout",
        "cprof report kept -o d/z --save l/z",
        "cprof report kept -o dangling --save l/z",
        "cprof report l/in -o d/in",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_refused(lines[i]);
    shell_expect(2, "echo earlier >log; cprof report kept -o log 2>>log");
    shell_ok("cprof report kept -o /dev/null --save /dev/null && cprof report kept -o /dev/stderr 2>log");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spares_a_file_named_inside_an_argument),
        cmocka_unit_test(spares_redirected_streams_and_linked_folders),
    };
    return cmocka_run_group_tests(tests, files_setup, scratch_teardown);
}
