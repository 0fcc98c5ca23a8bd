/* LZ4's blocks, and the hashes that come with it. */
#include "../workload.h"
#include "lz4.h"
#include "xxhash.h"

static char text[60000], packed[70000];

WORKLOAD(compress) {
    static LZ4_stream_t state;
    ONCE write_prose(text, sizeof text);
    REPEAT(7) LZ4_compress_fast_extState(&state, text, packed, sizeof text, sizeof packed, 1);
    return DIGEST(packed);
}

/* A block of short literals and matches, with the literals at its end that the format asks for. */
HELPER int draw_block(void) {
    int size = 0;
    for (int made = 0; made < 50000;) {
        int literals = made ? draw(9) : 14, match = draw(15);
        packed[size++] = literals << 4 | match;
        EACH(i, literals) packed[size++] = draw(256);
        made += literals;
        int distance = 1 + draw(made < 4000 ? made : 4000);
        packed[size++] = distance, packed[size++] = distance >> 8;
        made += match + 4;
    }
    packed[size] = 14 << 4;
    return size + 15;
}

WORKLOAD(decompress) {
    static int size;
    ONCE size = draw_block();
    REPEAT(60) LZ4_decompress_safe(packed, text, size, sizeof text);
    return DIGEST(text);
}

WORKLOAD(hash_32) {
    unsigned hash = 0;
    FILL(text, 256);
    REPEAT(80) hash = XXH32(text, sizeof text, hash);
    return hash;
}

WORKLOAD(hash_short_keys) {
    unsigned long long hash = 0;
    FILL(text, 100);
    REPEAT(20) EACH(at, 2000) hash = XXH64(text + at, text[at], hash);
    return hash;
}
