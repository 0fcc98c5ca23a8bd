/* Mbed TLS's digests, ciphers and encodings. */
#include "../workload.h"
#include "mbedtls/arc4.h"
#include "mbedtls/base64.h"
#include "mbedtls/blowfish.h"
#include "mbedtls/camellia.h"
#include "mbedtls/chacha20.h"
#include "mbedtls/des.h"
#include "mbedtls/md5.h"
#include "mbedtls/poly1305.h"
#include "mbedtls/sha256.h"
#include "mbedtls/sha512.h"
#include "mbedtls/xtea.h"

static unsigned char in[6144], out[8400], iv[16];

WORKLOAD(md5) {
    FILL(in, 256);
    REPEAT(70) mbedtls_md5_ret(in, sizeof in, out);
    return DIGEST(out);
}

WORKLOAD(sha256) {
    FILL(in, 256);
    REPEAT(25) mbedtls_sha256_ret(in, sizeof in, out, 0);
    return DIGEST(out);
}

WORKLOAD(sha512) {
    FILL(in, 256);
    REPEAT(50) mbedtls_sha512_ret(in, sizeof in, out, 0);
    return DIGEST(out);
}

WORKLOAD(chacha20) {
    FILL(in, 256);
    REPEAT(60) mbedtls_chacha20_crypt(in, in + 32, 1, sizeof in, in, out);
    return DIGEST(out);
}

WORKLOAD(poly1305) {
    FILL(in, 256);
    REPEAT(170) mbedtls_poly1305_mac(in, in, sizeof in, out);
    return DIGEST(out);
}

WORKLOAD(arc4) {
    static mbedtls_arc4_context state;
    FILL(in, 256);
    mbedtls_arc4_setup(&state, in, 16);
    REPEAT(45) mbedtls_arc4_crypt(&state, sizeof in, in, out);
    return DIGEST(out);
}

WORKLOAD(xtea) {
    static mbedtls_xtea_context state;
    FILL(in, 256);
    mbedtls_xtea_setup(&state, in);
    REPEAT(10) mbedtls_xtea_crypt_cbc(&state, MBEDTLS_XTEA_DECRYPT, sizeof in, iv, in, out);
    return DIGEST(out);
}

WORKLOAD(des) {
    static mbedtls_des_context state;
    FILL(in, 256);
    mbedtls_des_setkey_enc(&state, in);
    REPEAT(9) mbedtls_des_crypt_cbc(&state, MBEDTLS_DES_ENCRYPT, sizeof in, iv, in, out);
    return DIGEST(out);
}

WORKLOAD(blowfish) {
    static mbedtls_blowfish_context state;
    size_t offset = 0;
    FILL(in, 256);
    ONCE mbedtls_blowfish_setkey(&state, in, 128);
    REPEAT(15) mbedtls_blowfish_crypt_ctr(&state, sizeof in, &offset, iv, iv + 8, in, out);
    return DIGEST(out);
}

WORKLOAD(camellia) {
    static mbedtls_camellia_context state;
    FILL(in, 256);
    mbedtls_camellia_setkey_enc(&state, in, 128);
    REPEAT(15) mbedtls_camellia_crypt_cbc(&state, MBEDTLS_CAMELLIA_ENCRYPT, sizeof in, iv, in, out);
    return DIGEST(out);
}

WORKLOAD(base64_decode) {
    size_t size;
    ONCE babble(in, sizeof in, PHRASES("R1JB", "Q0Ug", "dHVu", "ZXM+", "/9j4", "0a7z", "bGx2\r\n"));
    REPEAT(20) mbedtls_base64_decode(out, sizeof out, &size, in, strlen((char *)in));
    return DIGEST(out);
}
