enum { SIZE = 20000 };
static char plain[SIZE], packed[SIZE], unpacked[SIZE];

static void make_sample(void) {
    for (unsigned i = 0; i < SIZE; i++) plain[i] = 'a' + (i * i / 7 + i / 90) % 13;
}
