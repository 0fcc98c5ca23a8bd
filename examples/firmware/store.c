/* Settings as flash holds them: appended to a page, and compacted into the other when it is full. */
#include "logger.h"

enum { SLOTS = 16 };
struct record {
    uint8_t key;
    int32_t value;
};
static struct record pages[2][SLOTS];
static unsigned page, used, compactions;

static const struct record *latest(const struct record *records, unsigned count, uint8_t key) {
    while (count--)
        if (records[count].key == key) return &records[count];
    return NULL;
}

static void compact(void) {
    unsigned kept = 0;
    for (unsigned i = 0; i < used; i++)
        if (latest(pages[page], used, pages[page][i].key) == &pages[page][i])
            pages[!page][kept++] = pages[page][i];
    page = !page;
    used = kept;
    compactions++;
}

bool store_set(uint8_t key, int32_t value) {
    const struct record *old = latest(pages[page], used, key);
    if (old && old->value == value) return true;
    if (used == SLOTS) compact();
    if (used == SLOTS) return false;
    pages[page][used++] = (struct record){key, value};
    return true;
}

bool store_get(uint8_t key, int32_t *value) {
    const struct record *found = latest(pages[page], used, key);
    if (found) *value = found->value;
    return found != NULL;
}

unsigned store_compactions(void) { return compactions; }
