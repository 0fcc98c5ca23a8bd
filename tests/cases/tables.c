/* A table whose name starts with `narrow` can take fewer bytes, and one with `wide` must not. */
#include <stdint.h>
#include <stdio.h>

#define EIGHT(n) n, n + 1, n + 5, n + 2, n + 9, n + 4, n + 3, n + 7
#define ROW(n) EIGHT(n), EIGHT(n + 10)

static const int32_t narrow_bytes[16] = {ROW(236)};
static const int32_t narrow_signed[16] = {EIGHT(-128), EIGHT(118)};
static const int32_t narrow_both_signs[16] = {EIGHT(-1), EIGHT(119)};
static const uint32_t narrow_high[16] = {ROW(0xffffffe0)};
static const uint64_t narrow_long[16] = {ROW(0xffffffe0ull)};
static const uint16_t narrow_grid[3][16] = {{ROW(1)}, {ROW(50)}, {ROW(200)}};
static const int32_t narrow_sparse[64] = {256, 2, 3};
static int32_t narrow_unwritten[16] = {EIGHT(0), 15, 14, 13, 12, 11, 10, 9, 8};

static const int16_t wide_full[16] = {ROW(237)};
static const int32_t wide_escaping[16] = {ROW(1)};
static const int32_t wide_punned[16] = {ROW(2)};
static const volatile int32_t wide_volatile[16] = {ROW(3)};
static const int32_t wide_atomic[16] = {ROW(4)};
static int32_t wide_written[16] = {ROW(5)};
const int32_t wide_exported[16] = {ROW(6)};
__attribute__((used)) static const int32_t wide_used[16] = {ROW(7)};
__attribute__((section(".mine"))) static const int32_t wide_placed[16] = {ROW(8)};
#pragma clang section rodata = ".theirs"
static const int32_t wide_by_pragma[16] = {ROW(9)};
#pragma clang section rodata = ""
static const int32_t wide_unoptimised[16] = {ROW(10)};
static const struct { int32_t a; int16_t b, c; } wide_mixed[4] = {{1, 2, 3}, {4}, {7}, {9, 1}};

const int32_t *volatile kept;
volatile int count = 16;

__attribute__((optnone, noinline)) static int unoptimised(int i) { return wide_unoptimised[i]; }

int main(void) {
  kept = wide_escaping;
  for (int i = 0; i < count; i++) {
    wide_written[15 - i] += 1000 * i;
    printf("%d %d %d %x %llx\n", narrow_bytes[i], narrow_signed[15 - i], narrow_both_signs[i],
           narrow_high[i], (unsigned long long)narrow_long[i]);
    printf("%d %d %d\n", narrow_grid[i % 3][i], narrow_grid[2][i], narrow_sparse[i]);
    printf("%d %d\n", narrow_unwritten[narrow_unwritten[i]], narrow_bytes[narrow_unwritten[i]]);
    printf("%d %d %d\n", wide_full[i], wide_escaping[i] + kept[i], wide_volatile[i]);
    printf("%d %d\n", wide_punned[i], ((const char *)wide_punned)[i]);
    printf("%d %d\n", __atomic_load_n(&wide_atomic[i], __ATOMIC_SEQ_CST), wide_written[i]);
    printf("%d %d %d %d\n", wide_exported[i], wide_used[i], wide_placed[i], wide_by_pragma[i]);
    printf("%d %d\n", unoptimised(i), wide_mixed[i % 4].a);
  }
  return 0;
}
