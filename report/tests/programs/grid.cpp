extern "C" void mark_();

namespace mesh {
template <typename Cell> struct Grid {
    void swap(int &swaps) {
        mark_(); /* @call */
        swaps++;
    }
};
}

int main() {
    int swaps = 0;
    mesh::Grid<double>().swap(swaps);
    return 0;
}
