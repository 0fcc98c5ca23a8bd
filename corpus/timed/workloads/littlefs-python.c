/* The checksum of littlefs. */
#include "../workload.h"
#include "lfs_util.h"

WORKLOAD(checksum) {
    static uint8_t block[4096];
    uint32_t sum = 0;
    FILL(block, 256);
    REPEAT(40) sum = lfs_crc(sum, block, sizeof block);
    return sum;
}
