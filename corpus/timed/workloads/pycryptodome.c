/* PyCryptodome's digests and stream ciphers. It has no headers for them. */
#include "../workload.h"

int keccak_init(void **, size_t, uint8_t), keccak_absorb(void *, const uint8_t *, size_t);
int keccak_squeeze(void *, uint8_t *, size_t, uint8_t), keccak_destroy(void *);
int Salsa20_stream_init(uint8_t *, size_t, uint8_t *, size_t, void **);
int Salsa20_stream_encrypt(void *, const uint8_t *, uint8_t *, size_t);
int ripemd160_init(void **), ripemd160_update(void *, const uint8_t *, size_t), ripemd160_digest(void *, uint8_t *);
int ghash_expand_portable(const uint8_t *, void **);
int ghash_portable(uint8_t *, const uint8_t *, size_t, const uint8_t *, void *);

static uint8_t in[6144], out[6144];
static void *state;

WORKLOAD(keccak) {
    FILL(in, 256);
    keccak_init(&state, 64, 24);
    REPEAT(45) keccak_absorb(state, in, sizeof in);
    keccak_squeeze(state, out, 32, 6);
    keccak_destroy(state);
    return DIGEST(out);
}

WORKLOAD(salsa20) {
    FILL(in, 256);
    ONCE Salsa20_stream_init(in, 32, in + 32, 8, &state);
    REPEAT(30) Salsa20_stream_encrypt(state, in, out, sizeof in);
    return DIGEST(out);
}

WORKLOAD(ripemd160) {
    FILL(in, 256);
    ONCE ripemd160_init(&state);
    REPEAT(35) ripemd160_update(state, in, sizeof in);
    ripemd160_digest(state, out);
    return DIGEST(out);
}

WORKLOAD(ghash) {
    FILL(in, 256);
    ONCE ghash_expand_portable(in, &state);
    REPEAT(30) ghash_portable(out, in, sizeof in, in, state);
    return DIGEST(out);
}
