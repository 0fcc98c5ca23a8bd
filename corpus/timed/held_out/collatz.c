/* The longest Collatz chain. */
#include "../timed.h"

KERNEL int longest(int limit) {
    int most = 0;
    for (int start = 1; start < limit; start++) {
        int steps = 0;
        for (uint64_t n = start; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
        if (steps > most) most = steps;
    }
    return most;
}

int main(void) {
    return longest(hidden(9000));
}
