// A thread pool, OpenMP, random_device and the standard clocks, for --deterministic.
#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

static unsigned sort_at_random(size_t size) {
    std::random_device device;
    std::vector<unsigned> numbers(size);
    std::generate(numbers.begin(), numbers.end(), std::mt19937(device()));
    std::sort(numbers.begin(), numbers.end());
    return numbers[0];
}

int main(int count, char **arguments) {
    const long jobs = count > 1 ? std::strtol(arguments[1], nullptr, 10) : 20;
    const auto started = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::condition_variable changed;
    long offered = 0;
    long taken = 0;
    unsigned order = 0;
    std::vector<std::thread> pool(std::thread::hardware_concurrency());
    for (auto &thread : pool) {
        thread = std::thread([&] {
            std::unique_lock<std::mutex> lock(mutex);
            while (taken < jobs) {
                if (!changed.wait_for(lock, std::chrono::milliseconds(1), [&] { return taken < offered; }))
                    continue;
                taken++;
                lock.unlock();
                const unsigned least = sort_at_random(2000);
                lock.lock();
                order = order * 31 + least;
            }
        });
    }
    for (long job = 0; job < jobs; job++) {
        const std::lock_guard<std::mutex> lock(mutex);
        offered++;
        changed.notify_one();
    }
    for (auto &thread : pool)
        thread.join();
#pragma omp parallel for schedule(dynamic)
    for (long job = 0; job < jobs; job++) {
        const unsigned least = sort_at_random(2000);
#pragma omp critical
        order = order * 31 + least;
    }
    std::cout << order << ' ' << (std::chrono::steady_clock::now() - started).count() << '\n';
}
