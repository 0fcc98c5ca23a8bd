/* Splits values around a pivot. */
#include "../timed.h"

KERNEL int partition(int *out, const int *in, int count, int pivot) {
    int low = 0, high = count;
    for (int i = 0; i < count; i++) {
        if (in[i] < pivot) out[low++] = in[i];
        else out[--high] = in[i];
    }
    return low;
}

int in[50000], out[50000];

int main(void) {
    FILL(in, 1000);
    REPEAT(8) partition(out, in, hidden(50000), 400 + 20 * repeat);
    return DIGEST(out);
}
