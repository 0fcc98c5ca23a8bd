/* Encodes bytes as Base64. */
#include "../timed.h"

struct sink { char *text; int length; };
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

KERNEL void encode(struct sink *sink, const uint8_t *in, int count) {
    sink->length = 0;
    for (int i = 0; i + 2 < count; i += 3) {
        uint32_t group = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
        for (int shift = 18; shift >= 0; shift -= 6) sink->text[sink->length++] = digits[group >> shift & 63];
    }
}

uint8_t in[9000];
char out[12000];

int main(void) {
    struct sink sink = {out, 0};
    FILL(in, 256);
    REPEAT(80) encode(&sink, in, hidden(9000));
    return DIGEST(out);
}
