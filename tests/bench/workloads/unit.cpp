// Input for the compiler, whose run is bound by translating a great deal of code that runs briefly.
#include <algorithm>
#include <vector>

int median(std::vector<int> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}
