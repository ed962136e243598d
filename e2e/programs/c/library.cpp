// Exceptions across threads, with the parts of the C++ library that need the system. It prints the same on Linux.

#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <regex>
#include <sstream>
#include <thread>
#include <vector>

struct Noisy {
    const char *name;
    ~Noisy() { std::cout << name << " is destroyed\n"; }
};

static int fail(int depth) {
    Noisy frame{depth == 0 ? "the inner frame" : "the outer frame"};
    if (depth == 0) throw std::runtime_error("from another thread");
    return fail(depth - 1) + 1;
}

int main() {
    try {
        std::cout << std::async(std::launch::async, fail, 1).get();
    } catch (const std::logic_error &) {
        std::cout << "the wrong handler\n";
    } catch (const std::exception &error) {
        std::cout << "caught " << error.what() << '\n';
    }
    std::thread([] { thread_local Noisy own{"a thread's own"}; }).join();
    try {
        std::cout << std::vector<int>(2).at(2);
    } catch (const std::out_of_range &) {
        std::cout << "out of range\n";
    }
    try {
        std::regex unbalanced("(");
    } catch (const std::regex_error &) {
        std::cout << "a bad pattern\n";
    }
    std::filesystem::create_directories("made/here");
    std::ofstream("made/here/file") << 1.5 << " and " << std::hex << 255;
    std::cout << std::ifstream("made/here/file").rdbuf() << ", " << std::filesystem::remove_all("made") << " removed\n";
}
