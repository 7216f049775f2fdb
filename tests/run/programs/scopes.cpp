// Functions that are hard to count by name. With an argument, it also loads the library of that path.
#include "spin.h"

#include <cstring>
#include <dlfcn.h>
#include <pthread.h>
#include <ucontext.h>

#define FUNCTION __attribute__((noinline))

static volatile long sink;
static void (*plugin)();

extern "C" void library_entry();

extern "C" FUNCTION void parse() {
    spin(10);
    library_entry();
    sink = 0;
}

extern "C" FUNCTION void load() {
    spin(20);
    if (plugin)
        plugin();
    sink = 0;
}

FUNCTION void take(char &) {
    spin(300);
    sink = 0;
}

FUNCTION void take(char *text) {
    take(*text);
    sink = 0;
}

extern "C" FUNCTION void original() {
    spin(40);
    sink = 0;
}
extern "C" void second_name() __attribute__((alias("original")));

static inline __attribute__((always_inline)) void hot() {
    for (int i = 0; i < 100; i++)
        sink = sink + 1;
}
static void (*volatile call_hot)() = hot;

static ucontext_t outside, inside;

FUNCTION static void task() {
    swapcontext(&inside, &outside);
    spin(500);
    sink = 0;
}

static void *work(void *) {
    spin(600);
    return nullptr;
}

FUNCTION static void share() {
    pthread_t thread;
    pthread_create(&thread, nullptr, work, nullptr);
    pthread_join(thread, nullptr);
}

int main(int argc, char **argv) {
    static char stack[1 << 16];
    if (argc > 1)
        plugin = reinterpret_cast<void (*)()>(dlsym(dlopen(argv[1], RTLD_NOW), "library_entry"));
    parse();
    load();
    take(argv[0]);
    second_name();
    call_hot();
    hot();
    sink = static_cast<long>(std::strlen(argv[0]));
    share();
    getcontext(&inside);
    inside.uc_stack = {stack, 0, sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, task, 0);
    swapcontext(&outside, &inside);
    swapcontext(&outside, &inside);
}
