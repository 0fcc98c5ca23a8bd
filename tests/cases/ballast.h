/* Code that tuning shrinks on every target. Beside it, a small case cannot just fall back. */
static int ballast_step(int x, int k) { return x & 1 ? x * k + 1 : x / 2; }

int ballast_walk(int x) {
  int n = 0;
  while (x > 1) { x = ballast_step(x, 3); n++; }
  return n;
}

/* -Oz works the same sum out in each arm, since they start differently. */
#define BALLAST_SUM(a, b) ((a * b + 11) * (a ^ 93) - (b >> 3) * (a | b) + (a - 7) * (b - 9))

void ballast_mix(int a, int b, int c, int *out) {
  if (c > 3) {
    out[0] = c / 3;
    out[1] = BALLAST_SUM(a, b) + 1;
    out[5] = 0;
  } else {
    out[2] = c * c;
    out[3] = BALLAST_SUM(a, b) ^ c;
    out[6] = a;
  }
}
