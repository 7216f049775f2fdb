// Containers that allocate deep inside the standard library, for a line of this file.
#include <map>
#include <memory>
#include <vector>

namespace shop {
volatile int prices[100];
}

struct Pool {
    __attribute__((noinline)) static volatile int *Allocate() {
        return new int(1);
    }
};

int main() {
    std::vector<long> numbers;
    std::map<int, int> index;
    for (int i = 0; i < 100; i++) {
        numbers.push_back(i);
        index[i] = shop::prices[i];
    }
    std::unique_ptr<volatile int> pooled(Pool::Allocate());
    return numbers[5] + index[3] + *pooled != 6;
}
