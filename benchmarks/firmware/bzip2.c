#include <string.h>

#include "bzlib.h"
#include "sample.h"

void bz_internal_error(int code) { __builtin_trap(); }

int main(void) {
    make_sample();
    for (int frugal = 0; frugal <= 1; frugal++) {
        unsigned small = SIZE, large = SIZE;
        if (BZ2_bzBuffToBuffCompress(packed, &small, plain, SIZE, 1, 0, frugal) != BZ_OK) return 1;
        if (BZ2_bzBuffToBuffDecompress(unpacked, &large, packed, small, frugal, 0) != BZ_OK) return 1;
        if (large != SIZE || memcmp(plain, unpacked, SIZE)) return 1;
    }
    return 0;
}
