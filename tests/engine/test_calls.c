/* Random runs of programs/scripted.s, against a model that knows the stack of every instruction. */
#include "support/profile.h"

#include <string.h>

enum { FUNCTIONS = 8, DEEPEST = 40, STEPS = 1500, FIRST_SEED = 13, SEEDS = 4, FETCH = 4 };

/* In the program's order. Those before RETURN take a number. */
typedef enum {
    CALL,
    INDIRECT_CALL,
    TAIL_CALL,
    INDIRECT_TAIL_CALL,
    SIGNAL,
    START,
    SETJMP,
    LONGJMP,
    SWITCH,
    RETURN,
    WORK,
    STEP_KINDS,
} Step;

/* The helpers that a step calls, and their instructions. A handler's return is not among them. */
enum { RAISE_BEFORE = 12, RAISE_AFTER = 1, START_COST = 6, LEAP_COST = 2, SWITCH_COST = 5 };

typedef struct {
    int function;
    Step made_by;
    int serial;
} Frame;

typedef struct {
    Frame frames[DEEPEST + 1];
    int depth; /* 0 until it is started */
} Coroutine;

typedef struct {
    GRand *random;
    GByteArray *script;
    Coroutine coroutines[FUNCTIONS];
    int running;
    int frames_made;
    int marks[FUNCTIONS]; /* the serial of the frame that set each */
    int64_t self[FUNCTIONS], inclusive[FUNCTIONS], calls[FUNCTIONS];
} Model;

static Coroutine *current(Model *model) {
    return &model->coroutines[model->running];
}

static Frame *top(Model *model) {
    return &current(model)->frames[current(model)->depth - 1];
}

static bool is_tail_call(Step step) {
    return step == TAIL_CALL || step == INDIRECT_TAIL_CALL;
}

/* Adds a bit for each function on the stack, and tells whether a signal handler ends it. */
static bool add_callers(const Coroutine *coroutine, unsigned *functions) {
    for (int i = coroutine->depth - 1; i >= 0; i--) {
        *functions |= 1U << coroutine->frames[i].function;
        if (coroutine->frames[i].made_by == SIGNAL)
            return true;
    }
    return false;
}

static void spend(Model *model, int own, int in_helpers) {
    unsigned functions = 0;
    if (!add_callers(current(model), &functions))
        add_callers(&model->coroutines[0], &functions);
    model->self[top(model)->function] += own;
    for (int i = 0; i < FUNCTIONS; i++)
        model->inclusive[i] += functions & 1U << i ? own + in_helpers : 0;
}

static void enter(Model *model, int function, Step step) {
    current(model)->depth++;
    *top(model) = (Frame){function, step, ++model->frames_made};
    model->calls[function] += step != SIGNAL;
}

/* The frame that began the chain of tail calls on top. */
static Frame *last_called(Model *model) {
    Frame *frame = top(model);
    while (is_tail_call(frame->made_by))
        frame--;
    return frame;
}

/* The depth of the frame that set the mark, or 0 if that has left its function. */
static int find_mark(Model *model, int mark) {
    const Coroutine *coroutine = current(model);
    for (int depth = coroutine->depth; depth > 0; depth--)
        if (coroutine->frames[depth - 1].serial == model->marks[mark])
            return depth < coroutine->depth && is_tail_call(coroutine->frames[depth].made_by) ? 0 : depth;
    return 0;
}

static bool is_possible(Model *model, Step step, int number) {
    bool in_handler = add_callers(current(model), &(unsigned){0});
    if (step <= SIGNAL && current(model)->depth >= DEEPEST)
        return false;
    /* A cycle of tail calls keeps only some of its frames. */
    for (const Frame *frame = last_called(model); is_tail_call(step) && frame <= top(model); frame++)
        if (frame->function == number)
            return false;
    switch (step) {
    case START:
        return !in_handler && number != 0 && number != model->running;
    case SWITCH:
        return !in_handler && number != model->running && model->coroutines[number].depth > 0;
    case LONGJMP:
        return find_mark(model, number) > 0;
    case RETURN:
        return last_called(model) != current(model)->frames;
    default:
        return true;
    }
}

static void take(Model *model, Step step, int number) {
    static const int costs[STEP_KINDS][2] = {
        [CALL] = {2},
        [INDIRECT_CALL] = {2},
        [TAIL_CALL] = {1},
        [INDIRECT_TAIL_CALL] = {2},
        [SIGNAL] = {2, RAISE_BEFORE},
        [START] = {1, START_COST},
        [SETJMP] = {2},
        [LONGJMP] = {2, LEAP_COST},
        [SWITCH] = {2, SWITCH_COST},
        [RETURN] = {1},
        [WORK] = {21},
    };
    uint8_t byte = (uint8_t)(step < RETURN ? number * RETURN + step : (FUNCTIONS - 1) * RETURN + step);
    g_byte_array_append(model->script, &byte, 1);
    spend(model, FETCH + costs[step][0], costs[step][1]);
    if (step == START || step == SWITCH)
        model->running = number;
    if (step == START)
        current(model)->depth = 0;
    if (step <= START)
        enter(model, number, step);
    if (step == SETJMP)
        model->marks[number] = top(model)->serial;
    if (step == LONGJMP)
        current(model)->depth = find_mark(model, number);
    if (step != RETURN)
        return;
    Step made_by = last_called(model)->made_by;
    current(model)->depth = (int)(last_called(model) - current(model)->frames);
    if (current(model)->depth > 0)
        spend(model, made_by == CALL, made_by == SIGNAL ? RAISE_AFTER : 0);
}

static void write_script(Model *model) {
    enter(model, 0, CALL);
    for (int taken = 0; taken < STEPS || model->running != 0;) {
        /* Returns are as likely as all calls together. */
        int drawn = g_rand_int_range(model->random, 0, STEP_KINDS + 3);
        Step step = drawn < STEP_KINDS ? (Step)drawn : RETURN;
        int number = g_rand_int_range(model->random, 0, FUNCTIONS);
        if (is_possible(model, step, number)) {
            take(model, step, number);
            taken++;
        }
    }
    while (current(model)->depth > 0)
        take(model, RETURN, 0);
    assert_true(g_file_set_contents("script", (char *)model->script->data, model->script->len, NULL));
}

static void check_rows(const Model *model, const json_t *report) {
    for (int i = 0; i < FUNCTIONS; i++) {
        const char name[] = {'f', (char)('0' + i), '\0'};
        const json_t *row = function_row(report, name);
        assert_int_equal(count_at(row, "costs.Ir"), model->self[i]);
        assert_int_equal(count_at(row, "inclusive.Ir"), model->inclusive[i]);
        assert_int_equal(count_at(row, "calls"), model->calls[i]);
    }
}

static void check_command(const char *command) {
    if (!has_fast_engine())
        skip();
    shell_ok("cc -nostdlib -static -no-pie -o scripted \"$ROOT\"/tests/engine/programs/scripted.s");
    const char *seeds = g_getenv("CPROF_SEEDS");
    uint64_t count = seeds ? g_ascii_strtoull(seeds, NULL, 10) : SEEDS;
    for (uint32_t seed = FIRST_SEED; seed < FIRST_SEED + count; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GByteArray) script = g_byte_array_new();
        Model model = {.random = random, .script = script};
        write_script(&model);
        print_message("seed %u\n", seed);
#define RUN "cprof %s --engine fast --format json ./scripted <script "
        check_rows(&model, shell_json(0, RUN "--inclusive", command));
        shell_ok(RUN "--stacks --save saved.prof", command);
        check_rows(&model, shell_json(0, "cprof report --inclusive --format json saved.prof"));
        unsigned scope = seed % FUNCTIONS;
        assert_int_equal(count_at(shell_json(0, RUN "--only f%u", command, scope), "totals.Ir"),
                         model.inclusive[scope]);
        assert_int_equal(
            count_at(shell_json(0, "cprof report --only f%u --format json saved.prof", scope), "totals.Ir"),
            model.inclusive[scope]);
    }
}

static void random_runs_have_known_costs(void **state) {
    (void)state;
    check_command("call");
}

static void they_have_the_same_with_caches(void **state) {
    (void)state;
    check_command("cache");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_runs_have_known_costs),
        cmocka_unit_test(they_have_the_same_with_caches),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
