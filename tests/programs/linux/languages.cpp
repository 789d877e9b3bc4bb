// Exceptions, iostreams, files and threads.
#include <condition_variable>
#include <fstream>
#include <future>
#include <iostream>
#include <map>
#include <thread>
#include <vector>

int main(int, char **argv)
{
    std::map<std::string, int> counts;
    std::ifstream text(argv[1]);
    for (std::string word; text >> word;)
        counts[word]++;
    std::vector<std::future<size_t>> sums;
    for (size_t i = 0; i < 4; i++)
        sums.push_back(std::async(std::launch::async, [&counts, i] {
            if (i == 2)
                throw std::runtime_error("thrown in a thread");
            std::this_thread::sleep_for(std::chrono::milliseconds(i));
            return counts.size() * i;
        }));
    for (auto &sum : sums) {
        try {
            std::cout << sum.get() << std::endl;
        } catch (const std::exception &error) {
            std::cout << error.what() << '\n';
        }
    }
}
