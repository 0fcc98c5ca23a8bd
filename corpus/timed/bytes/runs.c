/* Run-length encoding. */
#include "../timed.h"

KERNEL int encode(uint8_t *out, const uint8_t *in, int count) {
    int written = 0;
    for (int i = 0; i < count;) {
        int run = 1;
        while (i + run < count && run < 255 && in[i + run] == in[i]) run++;
        out[written++] = run;
        out[written++] = in[i];
        i += run;
    }
    return written;
}

uint8_t in[60000], out[120000];

int main(void) {
    FILL(in, 2);
    REPEAT(4) encode(out, in, hidden(60000));
    return DIGEST(out);
}
