/* Nanopb's integers of variable length. */
#include "../workload.h"
#include "pb_decode.h"
#include "pb_encode.h"

static uint8_t wire[20000];
static int64_t numbers[2000];

WORKLOAD(encode_integers) {
    ONCE EACH(i, LENGTH(numbers)) numbers[i] = ((int64_t)draw(1 << 20) - (1 << 19) << 20) >> draw(40);
    REPEAT(45) {
        pb_ostream_t stream = pb_ostream_from_buffer(wire, sizeof wire);
        EACH(i, LENGTH(numbers)) pb_encode_svarint(&stream, numbers[i]);
    }
    return DIGEST(wire);
}

WORKLOAD(decode_integers) {
    FILL(wire, 220);
    REPEAT(35) {
        pb_istream_t stream = pb_istream_from_buffer(wire, sizeof wire);
        EACH(i, LENGTH(numbers)) pb_decode_svarint(&stream, numbers + i);
    }
    return DIGEST(numbers);
}
