/* Cascaded second-order sections that keep their state in memory. */
#include "../timed.h"

struct section { float b0, b1, b2, a1, a2, z1, z2; };

KERNEL void biquad(struct section *s, float *out, const float *in, int count) {
    for (int i = 0; i < count; i++) {
        float x = in[i], y = s->b0 * x + s->z1;
        s->z1 = s->b1 * x - s->a1 * y + s->z2;
        s->z2 = s->b2 * x - s->a2 * y;
        out[i] = y;
    }
}

float in[4000], out[4000];

int main(void) {
    struct section s = {0.2f, 0.4f, 0.2f, -0.3f, 0.1f, 0, 0};
    FILL(in, 100);
    REPEAT(60) biquad(&s, out, in, hidden(4000));
    return DIGEST(out);
}
