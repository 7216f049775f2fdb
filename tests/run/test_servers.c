/* --ready and --during: a server is counted for just the time of its load. */
#include "support/profile.h"

#include <netinet/in.h>
#include <unistd.h>

#define PROGRAMS "\"$ROOT\"/tests/run/programs"

static int setup(void **state) {
    int failed = scratch_setup(state);
    shell_ok("gcc -O1 -g -pthread " PROGRAMS "/server.c -o server && cp " PROGRAMS "/client.sh .");
    return failed;
}

static const Ran *serve(int status, const char *options) {
    if (!has_fast_engine())
        skip();
    const Ran *ran = shell_expect(status,
                                  "rm -f ready requests replies; mkfifo requests replies; "
                                  "timeout 60 cprof %s --format json --ready 'sh client.sh 3000'",
                                  options);
    assert_string_equal(shell_ok("ls -A \"$TMPDIR\"")->out, "");
    return ran;
}

static void counts_only_during_the_load(void **state) {
    (void)state;
    const char *commands[] = {"call ./server", "cache ./server", "call --inclusive ./server",
                              "call --only spin ./server", "call ./daemon"};
    shell_ok("printf '#!/bin/sh\\nexec ./server detach\\n' >daemon && chmod +x daemon");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        char options[100];
        g_snprintf(options, sizeof options, "%s --during 'sh client.sh 10 200'", commands[i]);
        json_t *report = parse_json(serve(0, options)->out);
        assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(10) + SPIN(200));
        assert_true(json_is_true(member(report, "complete")));
        assert_int_equal(count_at(report, "status.exit"), 0);
    }
}

static void gates_a_server(void **state) {
    (void)state;
    serve(0, "call ./server --during 'sh client.sh 100000' --save server.prof");
    serve(0, "call ./server --during 'sh client.sh 100000' --baseline server.prof --limit Ir=+1%");
    serve(1, "call ./server --during 'sh client.sh 110000' --baseline server.prof --limit Ir=+1%");
    assert_contains(shell_expect(2, "cprof call /bin/true --baseline server.prof --limit Ir=+1%%")->err,
                    "during the load");
}

static void fails_with_the_load_or_the_server(void **state) {
    (void)state;
    const Ran *ran = serve(3, "call ./server --during 'sh -c \"sh client.sh 5; exit 7\"' --ignore-failure");
    assert_contains(ran->err, "--during exited with status 7");
    assert_string_equal(text_at(parse_json(ran->out), "stopped"), "load");
    assert_contains(serve(3, "call ./server --during 'sh client.sh 5 0'")->err,
                    "exited with status 0 before the load had ended");
    assert_contains(serve(3, "call /bin/false --during true")->err, "before it was ready");
    assert_contains(serve(3, "call yes -q --during true --timeout 1")->err, "not yet ready");
}

static void refuses_what_cannot_work(void **state) {
    (void)state;
    assert_contains(shell_expect(2, "cprof call ./server --during true")->err, "go together");
    if (!has_fast_engine())
        skip();
    assert_contains(shell_expect(2, "cprof call ./server --engine callgrind --ready true --during true")->err,
                    has_fast_engine() ? "--engine fast" : "the fast engine is not installed");
    assert_contains(serve(2, "call ./server --during 'sh ./client.sh' -o client.sh")->err, "would replace");
    assert_contains(serve(2, "call ./server --during absent")->err, "no program 'absent'");
    assert_contains(serve(2, "call ./server --during 'true && true'")->err, "sh -c");
    assert_contains(serve(2, "call ./server --during '\"'")->err, "quote");
}

static int free_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(probe, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    close(probe);
    return ntohs(address.sin_port);
}

static void profiles_redis(void **state) {
    (void)state;
    if (!has_fast_engine())
        skip();
    require_program("redis-server");
    json_t *report = shell_json(
        0,
        "port=%d; cprof call -q --inclusive --format json --timeout 100 --ready \"redis-cli -p $port ping\" "
        "--during \"redis-cli -p $port -r 25 set key value\" -- redis-server --bind 127.0.0.1 --port $port "
        "--save ''",
        free_port());
    assert_int_equal(count_at(function_row(report, "setCommand"), "calls"), 25);
    assert_null(find_row(report, "function", "pingCommand"));
    assert_null(find_row(report, "function", "initServer"));
    assert_null(find_row(report, "function", "prepareForShutdown"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_only_during_the_load),
        cmocka_unit_test(gates_a_server),
        cmocka_unit_test(fails_with_the_load_or_the_server),
        cmocka_unit_test(refuses_what_cannot_work),
        cmocka_unit_test(profiles_redis),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
