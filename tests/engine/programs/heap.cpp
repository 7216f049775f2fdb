// Every form of operator new, in functions whose counts can be worked out by hand.
#include <cstdint>
#include <map>
#include <new>
#include <string>
#include <vector>

#define APART extern "C" __attribute__((noipa))

static void *volatile kept;
static volatile std::size_t too_much = PTRDIFF_MAX;

struct alignas(64) Line {
    char bytes[64];
};

struct Pooled {
    __attribute__((noipa)) static void *operator new(std::size_t size) {
        kept = ::operator new(size);
        return kept;
    }
    static void operator delete(void *block) {
        ::operator delete(block);
    }
    char bytes[24];
};

template <typename T> static T *keep(T *block) {
    kept = block;
    return block;
}

// 9 blocks of 8 + 80 + 8 + 80 + 64 + 128 + 64 + 128 + 24 = 584 bytes.
APART void forms() {
    delete keep(new std::int64_t);
    delete[] keep(new std::int64_t[10]);
    delete keep(new (std::nothrow) std::int64_t);
    delete[] keep(new (std::nothrow) std::int64_t[10]);
    delete keep(new Line);
    delete[] keep(new Line[2]);
    delete keep(new (std::nothrow) Line);
    delete[] keep(new (std::nothrow) Line[2]);
    delete keep(new Pooled);
    alignas(std::int64_t) static char room[8];
    keep(new (room) std::int64_t);
}

APART void in_handler() {
    delete[] keep(new char[33]);
}

// The exception leaves operator new without a block, and the next call must count again.
APART void throws() {
    kept = new (std::nothrow) char[too_much];
    try {
        kept = new char[too_much];
    } catch (const std::bad_alloc &) {
        in_handler();
    }
}

APART void containers() {
    std::map<int, std::string> names;
    std::vector<int> numbers;
    for (int i = 0; i < 2000; i++) {
        names[i % 500] += "a few more letters";
        numbers.push_back(i);
    }
    kept = numbers.data();
}

// With an argument it also throws, which DHAT cannot.
int main(int count, char **) {
    forms();
    containers();
    if (count > 1)
        throws();
}
