/* Hashing: an add-rotate-xor digest of 32-byte blocks. */
#include "kernels.h"

void digest(uint32_t *state, const uint32_t *words, int blocks) {
    for (int block = 0; block < blocks; block++, words += 8)
        for (int round = 0; round < 6; round++)
            for (int lane = 0; lane < 8; lane++) {
                uint32_t mixed = state[lane] + (state[(lane + 3) % 8] ^ words[(lane + round) % 8]);
                int turn = 5 + 3 * round;
                state[lane] = mixed << turn | mixed >> (32 - turn);
            }
}
