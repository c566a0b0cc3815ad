// Each rank writes a text and a binary file through C++ streams, and reads them back once.
#include "common.h"
#include <fstream>
#include <string>
#include <vector>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const std::string text = "text." + std::to_string(world_rank()), binary = "binary." + std::to_string(world_rank());
    std::vector<char> block(100000);
    {
        std::ofstream lines(text), blocks(binary, std::ios::binary);
        for (int line = 0; line < 5000; line++) lines << "line " << line << '\n';
        blocks << "header";
        blocks.write(block.data(), static_cast<std::streamsize>(block.size()));
    }
    std::ifstream lines(text), blocks(binary, std::ios::binary);
    int count = 0;
    for (std::string line; std::getline(lines, line);) count++;
    while (blocks.read(block.data(), static_cast<std::streamsize>(block.size()))) {
    }
    CHECK(count == 5000);
    MPI_Finalize();
    return 0;
}
