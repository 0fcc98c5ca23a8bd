/* Adds a channel into a mix, with its gain and a clip. */
#include "../timed.h"

struct channel { int count; int16_t gain, limit; int16_t *samples; };

KERNEL void mix(int16_t *out, const struct channel *channel) {
    for (int i = 0; i < channel->count; i++) {
        int sum = out[i] + (channel->samples[i] * channel->gain >> 8);
        out[i] = sum > channel->limit ? channel->limit : sum;
    }
}

int16_t in[8000], out[8000];

int main(void) {
    struct channel channel = {8000, 3, 30000, in};
    FILL(in, 2000);
    REPEAT(150) mix(out, &channel);
    return DIGEST(out);
}
