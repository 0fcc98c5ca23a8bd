/* Hashing: counts keys in a table with linear probing. */
#include "kernels.h"

int hash_table(const uint32_t *keys, int count, struct slot *slots, uint32_t mask) {
    int distinct = 0;
    for (uint32_t at = 0; at <= mask; at++) slots[at].count = 0;
    for (int i = 0; i < count; i++) {
        uint32_t at = keys[i] * 0x9e3779b1u;
        at = (at ^ at >> 15) & mask;
        while (slots[at].count && slots[at].key != keys[i]) at = (at + 1) & mask;
        slots[at].key = keys[i];
        distinct += slots[at].count++ == 0;
    }
    return distinct;
}
