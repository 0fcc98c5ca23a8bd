/* Each store is read eight turns later, so no more than eight turns may run at once. */
#include <stdio.h>

__attribute__((noinline)) void carry(unsigned *p, int n) {
  for (int i = 0; i < n; i++) p[i + 8] = p[i] / 2 + i;
}

int main(int count, char **words) {
  static unsigned p[80] = {900, 800, 700, 600, 500, 400, 300, 200};
  carry(p, 63 + count);
  printf("%u %u\n", p[20], p[70]);
}
