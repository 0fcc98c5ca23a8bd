/* A small stack machine. */
#include "../timed.h"

KERNEL uint32_t execute(const uint8_t *code, int length, int times) {
    uint32_t stack[16] = {1, 2, 3};
    unsigned top = 2;
    while (times--)
        for (int at = 0; at < length; at++) switch (code[at]) {
            case 0: stack[++top & 15] = at; break;
            case 1: stack[(top - 1) & 15] += stack[top & 15], top--; break;
            case 2: stack[(top - 1) & 15] ^= stack[top & 15], top--; break;
            case 3: stack[top & 15] *= 2654435761u; break;
            case 4: stack[(top + 1) & 15] = stack[top & 15], top++; break;
            case 5: stack[top & 15] >>= 1; break;
            case 6: at += (stack[top & 15] & 63) == 0; break;
            default: stack[top & 15] = ~stack[top & 15];
        }
    return stack[top & 15];
}

uint8_t code[200];

int main(void) {
    FILL(code, 8);
    return (int)(execute(code, hidden(200), hidden(2500)) >> 1);
}
