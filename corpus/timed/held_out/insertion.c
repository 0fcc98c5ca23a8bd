/* Insertion sort. */
#include "../timed.h"

KERNEL void sort(int *out, const int *in, int count) {
    for (int i = 0; i < count; i++) {
        int at = i;
        for (; at > 0 && out[at - 1] > in[i]; at--) out[at] = out[at - 1];
        out[at] = in[i];
    }
}

int in[3000], out[3000];

int main(void) {
    FILL(in, 1 << 20);
    sort(out, in, hidden(3000));
    return DIGEST(out);
}
