/* lwIP's checksum, and its addresses as text. */
#include "../workload.h"
#include "lwip/inet_chksum.h"
#include "lwip/ip4_addr.h"

WORKLOAD(checksum) {
    static uint8_t packet[1600];
    int sum = 0;
    FILL(packet, 256);
    REPEAT(790) EACH(i, 20) sum += inet_chksum(packet + i, 40 + 73 * i);
    return sum;
}

WORKLOAD(addresses) {
    static uint32_t addresses[300];
    char text[16];
    FILL(addresses, 1u << 31);
    REPEAT(60) EACH(i, LENGTH(addresses)) {
        ip4_addr_t *address = (ip4_addr_t *)(addresses + i);
        ip4addr_aton(ip4addr_ntoa_r(address, text, sizeof text), address);
    }
    return DIGEST(addresses);
}
