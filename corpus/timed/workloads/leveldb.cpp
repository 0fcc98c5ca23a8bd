/* LevelDB's checksum, hash and integers. */
#include "../workload.h"
#include "util/coding.h"
#include "util/crc32c.h"
#include "util/hash.h"

static char block[16000];

WORKLOAD(checksum) {
    uint32_t sum = 0;
    FILL(block, 256);
    REPEAT(200) sum = leveldb::crc32c::Extend(sum, block, sizeof block);
    return sum;
}

WORKLOAD(hash_keys) {
    uint32_t hash = 0;
    FILL(block, 60);
    REPEAT(40) EACH(at, 2000) hash += leveldb::Hash(block + at, block[at], 7);
    return hash;
}

WORKLOAD(integers) {
    static uint64_t numbers[1500];
    ONCE EACH(i, LENGTH(numbers)) numbers[i] = (uint64_t)draw(1 << 30) << 20 >> draw(50);
    REPEAT(55) {
        char *end = block;
        EACH(i, LENGTH(numbers)) end = leveldb::EncodeVarint64(end, numbers[i]);
        const char *at = block;
        EACH(i, LENGTH(numbers)) at = leveldb::GetVarint64Ptr(at, end, numbers + i);
    }
    return DIGEST(numbers);
}
