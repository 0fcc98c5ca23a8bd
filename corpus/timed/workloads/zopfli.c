/* Zopfli's search for matches, and its prefix codes. */
#include "../workload.h"
#include "katajainen.h"
#include "lz77.h"
#include "tree.h"

static size_t counts[288];
static unsigned lengths[288];

WORKLOAD(limited_codes) {
    ONCE EACH(i, LENGTH(counts)) counts[i] = draw(draw(5000) + 1);
    REPEAT(25) ZopfliLengthLimitedCodeLengths(counts, LENGTH(counts), 15, lengths);
    return DIGEST(lengths);
}

WORKLOAD(greedy_matches) {
    static unsigned char text[12000];
    static ZopfliOptions options;
    static ZopfliBlockState state;
    static ZopfliHash hash;
    int size = 0;
    ONCE {
        write_prose(text, sizeof text);
        ZopfliInitBlockState(&options, 0, sizeof text, 0, &state);
        ZopfliAllocHash(ZOPFLI_WINDOW_SIZE, &hash);
    }
    REPEAT(2) {
        ZopfliLZ77Store store;
        ZopfliInitLZ77Store(text, &store);
        ZopfliLZ77Greedy(&state, text, 0, sizeof text, &store, &hash);
        size = store.size;
        ZopfliCleanLZ77Store(&store);
    }
    return size;
}

WORKLOAD(codes_from_lengths) {
    static unsigned codes[288];
    FILL(lengths, 16);
    REPEAT(1600) ZopfliLengthsToSymbols(lengths, LENGTH(lengths), 15, codes);
    return DIGEST(codes);
}
