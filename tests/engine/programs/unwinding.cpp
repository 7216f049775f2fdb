/* Exceptions, C++20 coroutines, and fibers that switch as Boost.Context does. */
#include "fibers.h"

#include <coroutine>
#include <cstdint>
#include <stdexcept>

struct Guard {
    __attribute__((always_inline)) ~Guard() {
        SPIN_UNDER("main;catcher;rethrower;guarded", 100);
    }
};

static volatile int zero;

FUNCTION void thrower() {
    if (!zero)
        throw std::runtime_error("thrown");
}

FUNCTION void guarded() {
    Guard guard;
    thrower();
}

FUNCTION void rethrower() {
    try {
        guarded();
    } catch (...) {
        SPIN_UNDER("main;catcher;rethrower", 200);
        throw;
    }
}

FUNCTION void catcher() {
    try {
        rethrower();
    } catch (const std::exception &) {
        SPIN_UNDER("main;catcher", 300);
    }
    SPIN_UNDER("main;catcher", 400);
}

FUNCTION void wide(long, long, long, long, long, long, long, long last) {
    if (last == zero)
        thrower();
    zero = 0;
}

/* The arguments that it pushes are gone when it catches. */
// NOLINTNEXTLINE(misc-no-recursion): an inner call catches, and the outer one goes on
FUNCTION void pusher(int depth) {
    if (depth == 0) {
        pusher(1 + zero);
        SPIN_UNDER("main;pusher", 500);
        return;
    }
    try {
        wide(zero, zero, zero, zero, zero, zero, zero, zero);
    } catch (...) {
        SPIN_UNDER("main;pusher;pusher", 600);
    }
}

struct Generator {
    struct promise_type {
        Generator get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend() {
            return {};
        }
        std::suspend_always final_suspend() noexcept {
            return {};
        }
        void return_void() {
        }
        void unhandled_exception() {
        }
    };
    std::coroutine_handle<> handle;
};

FUNCTION void step() {
    SPIN_UNDER("main;consumer;step", 700);
}

static Generator generate() {
    for (int i = 0; i < 3; i++) {
        step();
        co_await std::suspend_always{};
    }
    thrower();
}

FUNCTION void consumer() {
    Generator generator = generate();
    while (!generator.handle.done()) {
        generator.handle.resume();
        SPIN_UNDER("main;consumer", 800);
    }
    generator.handle.destroy();
}

enum { STACK_WORDS = 1 << 13 };
static void *home, *outer_fiber, *inner_fiber;

FUNCTION void inner_task() {
    for (;;) {
        SPIN_UNDER("main;driver;inner_task", 900);
        switch_fiber(&inner_fiber, outer_fiber);
    }
}

FUNCTION void outer_task() {
    for (;;) {
        switch_fiber(&outer_fiber, inner_fiber);
        try {
            thrower();
        } catch (...) {
            SPIN_UNDER("main;driver;outer_task", 1000);
        }
        switch_fiber(&outer_fiber, home);
    }
}

FUNCTION void driver() {
    alignas(16) static void *memory[2][STACK_WORDS];
    outer_fiber = start_of(outer_task, memory[0] + STACK_WORDS);
    inner_fiber = start_of(inner_task, memory[1] + STACK_WORDS);
    for (int turn = 0; turn < 3; turn++) {
        switch_fiber(&home, outer_fiber);
        SPIN_UNDER("main;driver", 1100);
    }
}

/* As switch_fiber, but each goes to a function of its own on the new stack. */
extern "C" void start_by_call(void **own, void *top), start_by_jump(void **own, void *top);
__asm__(".text\n.irp way, call, jump\n.type start_by_\\way, @function\nstart_by_\\way:\n" SAVE_FIBER
        ".ifc \\way, call; call direct_task; .else; push %rax; jmp direct_task; .endif\n"
        ".size start_by_\\way, . - start_by_\\way\n.endr\n");

FUNCTION void direct_step() {
    switch_fiber(&inner_fiber, home);
    SPIN_UNDER("main;starter;direct_task;direct_step", 1300);
}

FUNCTION void direct_task() {
    for (;;)
        direct_step();
}

FUNCTION void starter(void (*start)(void **, void *)) {
    alignas(16) static void *memory[STACK_WORDS];
    start(&home, memory + STACK_WORDS);
    for (int turn = 0; turn < 2; turn++) {
        SPIN_UNDER("main;starter", 1400);
        switch_fiber(&home, inner_fiber);
    }
}

// NOLINTNEXTLINE(bugprone-exception-escape): each is caught
int main() {
    for (int round = 0; round < 2; round++) {
        catcher();
        pusher(zero);
        consumer();
        driver();
        starter(round ? start_by_jump : start_by_call);
    }
    SPIN_UNDER("main", 1200);
}
