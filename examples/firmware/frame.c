/* A frame on the wire: zigzag deltas as variable-length integers, a CRC, and escaped end marks. */
#include "logger.h"

enum { END = 0x7e, ESCAPE = 0x7d, FLIP = 0x20, MOST_BYTES = 96 };

uint16_t crc16(const uint8_t *data, size_t length) {
    uint16_t crc = 0xffff;
    while (length--) {
        crc ^= (uint16_t)(*data++ << 8);
        for (int bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
    }
    return crc;
}

size_t frame_encode(const int16_t *samples, size_t count, uint8_t *out, size_t room) {
    uint8_t body[MOST_BYTES];
    size_t length = 0, written = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t delta = samples[i] - (i ? samples[i - 1] : 0);
        uint32_t code = delta < 0 ? (uint32_t)-delta * 2 - 1 : (uint32_t)delta * 2;
        if (length + 5 > MOST_BYTES) return 0;
        for (; code >= 0x80; code >>= 7) body[length++] = (uint8_t)(code | 0x80);
        body[length++] = (uint8_t)code;
    }
    uint16_t crc = crc16(body, length);
    body[length++] = crc >> 8;
    body[length++] = crc & 0xff;
    for (size_t i = 0; i < length; i++) {
        if (written + 3 > room) return 0;
        if (body[i] == END || body[i] == ESCAPE) {
            out[written++] = ESCAPE;
            out[written++] = body[i] ^ FLIP;
        } else {
            out[written++] = body[i];
        }
    }
    out[written++] = END;
    return written;
}

int frame_decode(const uint8_t *in, size_t length, int16_t *samples, size_t room) {
    uint8_t body[MOST_BYTES];
    size_t size = 0, count = 0;
    for (size_t i = 0; i < length && in[i] != END; i++) {
        if (size == MOST_BYTES || (in[i] == ESCAPE && i + 1 == length)) return -1;
        body[size++] = in[i] == ESCAPE ? in[++i] ^ FLIP : in[i];
    }
    if (size < 2 || crc16(body, size) != 0) return -1;
    uint32_t code = 0, shift = 0;
    for (size_t i = 0; i < size - 2; i++) {
        if (shift > 14) return -1;
        code |= (uint32_t)(body[i] & 0x7f) << shift;
        shift += 7;
        if (body[i] & 0x80) continue;
        if (count == room) return -1;
        int32_t delta = code & 1 ? -(int32_t)(code / 2 + 1) : (int32_t)(code / 2);
        samples[count] = (int16_t)(delta + (count ? samples[count - 1] : 0));
        count++;
        code = shift = 0;
    }
    return (int)count;
}
