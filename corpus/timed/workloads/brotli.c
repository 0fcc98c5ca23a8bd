/* Brotli's prefix codes and its estimates of cost. */
#include "../workload.h"
#include "enc/entropy_encode.h"
#include "enc/literal_cost.h"
#include "enc/utf8_util.h"

static uint32_t counts[704];
static uint8_t depths[704], text[16384];

HELPER void draw_counts(void) {
    EACH(i, LENGTH(counts)) counts[i] = draw(5) ? draw(draw(3000) + 1) : 0;
}

WORKLOAD(huffman_tree) {
    static HuffmanTree tree[2 * 704 + 1];
    ONCE draw_counts();
    REPEAT(10) BrotliCreateHuffmanTree(counts, LENGTH(counts), 15, tree, depths);
    return DIGEST(depths);
}

WORKLOAD(smooth_counts) {
    static uint32_t smoothed[704];
    ONCE draw_counts();
    REPEAT(95) {
        memcpy(smoothed, counts, sizeof counts);
        BrotliOptimizeHuffmanCountsForRle(LENGTH(counts), smoothed, depths);
    }
    return DIGEST(smoothed);
}

WORKLOAD(write_tree) {
    static uint8_t tree[1408], extra[1408];
    ONCE EACH(i, LENGTH(depths)) depths[i] = i && draw(3) ? depths[i - 1] : draw(12);
    REPEAT(360) {
        size_t size = 0;
        BrotliWriteHuffmanTree(depths, LENGTH(depths), &size, tree, extra);
    }
    return DIGEST(tree);
}

WORKLOAD(canonical_codes) {
    static uint16_t codes[704];
    FILL(depths, 16);
    REPEAT(280) BrotliConvertBitDepthsToSymbols(depths, LENGTH(depths), codes);
    return DIGEST(codes);
}

WORKLOAD(literal_costs) {
    static size_t histogram[3 * 256];
    static float costs[16384];
    ONCE write_prose(text, sizeof text);
    REPEAT(4) BrotliEstimateBitCostsForLiterals(0, sizeof text, sizeof text - 1, text, histogram, costs);
    return DIGEST(costs);
}

WORKLOAD(mostly_utf8) {
    int found = 0;
    ONCE babble(text, sizeof text, PHRASES("plain words ", "\xc3\xa9", "\xe2\x82\xac ", "\xff", "and "));
    REPEAT(40) found += BrotliIsMostlyUTF8(text, 0, sizeof text - 1, sizeof text - 64, 0.75);
    return found;
}
