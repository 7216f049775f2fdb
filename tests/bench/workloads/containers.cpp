// Pointer chasing and template-heavy code: a std::map of words, filtered by a std::regex.
#include <cstdio>
#include <map>
#include <regex>
#include <string>

int main() { // NOLINT(bugprone-exception-escape)
    std::map<std::string, int> counts;
    unsigned state = 1;
    for (int i = 0; i < 150000; i++) {
        state = state * 1664525 + 1013904223;
        counts["word" + std::to_string(state >> 17)]++;
    }
    const std::regex pattern("[a-z]+(1|2)[0-9]*7");
    int matches = 0;
    for (const auto &entry : counts)
        matches += std::regex_match(entry.first, pattern) ? entry.second : 0;
    std::printf("%d\n", matches);
}
