/* Binary search for many keys. */
#include "../timed.h"

KERNEL int find_all(const int *sorted, int count, const int *keys, int asked) {
    int sum = 0;
    for (int i = 0; i < asked; i++) {
        int low = 0, high = count;
        while (low < high) {
            int middle = (low + high) / 2;
            if (sorted[middle] < keys[i]) low = middle + 1;
            else high = middle;
        }
        sum += low;
    }
    return sum;
}

int sorted[4096], keys[25000];

int main(void) {
    FILL(keys, 12000);
    for (int i = 0; i < 4096; i++) sorted[i] = 3 * i;
    return find_all(sorted, hidden(4096), keys, hidden(25000));
}
