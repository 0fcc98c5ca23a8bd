static unsigned char ring[64];
static unsigned head, tail;
static int next(unsigned at) { return at + 1 == sizeof ring ? 0 : at + 1; }
int put(int byte) { if (next(head) == tail) return -1; ring[head] = byte; head = next(head); return 0; }
int take(void) { if (head == tail) return -1; int byte = ring[tail]; tail = next(tail); return byte; }
int put_text(const char *text) { int n = 0; while (*text && !put(*text++)) n++; return n; }
int put_number(unsigned value, unsigned base) {
    char digits[32];
    int count = 0, failed = 0;
    do { unsigned d = value % base; digits[count++] = d < 10 ? '0' + d : 'a' + d - 10; } while (value /= base);
    while (count--) failed |= put(digits[count]);
    return failed;
}
void place(int *p, int c) {
    if (c) { p[0] = put_number(p[1], 10); p[2] = 1; } else { p[0] = put_number(p[1], 10); p[2] = 2; }
}
unsigned check(const unsigned char *bytes, int length) {
    unsigned sum = 0xffff;
    for (int i = 0; i < length; i++) {
        sum ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) sum = sum & 1 ? sum >> 1 ^ 0xa001 : sum >> 1;
    }
    return sum;
}
int parse(const char *text) {
    int sign = 1, value = 0;
    while (*text == ' ' || *text == '\t') text++;
    if (*text == '-') { sign = -1; text++; } else if (*text == '+') text++;
    for (; *text >= '0' && *text <= '9'; text++) value = value * 10 + *text - '0';
    return sign * value;
}
void sort(int *items, int count) {
    for (int i = 1; i < count; i++) {
        int item = items[i], at = i;
        while (at > 0 && items[at - 1] > item) { items[at] = items[at - 1]; at--; }
        items[at] = item;
    }
}
int find(const int *items, int count, int wanted) {
    int low = 0, high = count - 1;
    while (low <= high) {
        int middle = (low + high) / 2;
        if (items[middle] == wanted) return middle;
        if (items[middle] < wanted) low = middle + 1; else high = middle - 1;
    }
    return -1;
}
int words(const char *text) {
    int count = 0, inside = 0;
    for (int i = 0; text[i]; i++) {
        if (text[i] == ' ' || text[i] == '\n') inside = 0;
        else if (!inside) { inside = 1; count++; }
    }
    return count;
}
void escape(const unsigned char *bytes, int length) {
    put(0x7e);
    for (int i = 0; i < length; i++) {
        if (bytes[i] == 0x7e || bytes[i] == 0x7d) { put(0x7d); put(bytes[i] ^ 0x20); } else put(bytes[i]);
    }
    put(0x7e);
}
