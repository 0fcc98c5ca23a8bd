#include <string.h>

#include "sample.h"
#include "zlib.h"

int main(void) {
    make_sample();
    for (int level = 1; level <= 9; level += 4) {
        uLongf small = SIZE, large = SIZE;
        if (compress2((Bytef *)packed, &small, (Bytef *)plain, SIZE, level) != Z_OK) return 1;
        if (uncompress((Bytef *)unpacked, &large, (Bytef *)packed, small) != Z_OK) return 1;
        if (large != SIZE || memcmp(plain, unpacked, SIZE)) return 1;
    }
    return 0;
}
