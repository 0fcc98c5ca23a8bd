/* A bare-metal program that needs no library. BOARD_B adds code. */
#ifndef STEP
#define STEP 10
#endif
volatile int port;

static int digits(const char **s) {
  int n = 0;
  while (**s >= '0' && **s <= '9') n = n * STEP + *(*s)++ - '0';
  return n;
}

static void put(char c) { port = c; }

static void number(unsigned value, unsigned base, int width) {
  char text[12];
  int n = 0;
  do {
    unsigned digit = value % base;
    text[n++] = digit < 10 ? '0' + digit : 'a' + digit - 10;
    value /= base;
  } while (value);
  while (width-- > n) put('0');
  while (n) put(text[--n]);
}

void show(const char *format, const unsigned *values) {
  for (; *format; format++) {
    if (*format != '%') {
      put(*format);
      continue;
    }
    format++;
    int width = digits(&format), precision = 0;
    if (*format == '.') {
      format++;
      precision = digits(&format);
    }
#ifdef BOARD_B
    port = width * precision;
#endif
    switch (*format) {
      case 'd': number(*values++, 10, width); break;
      case 'x': number(*values++, 16, width); break;
      case 'o': number(*values++, 8, precision); break;
      case 'c': put(*values++); break;
      default: put(*format);
    }
  }
}

/* The link drops it, so its bytes do not count. */
int unused(const char *a, const char *b, const char *c) {
  return digits(&a) * digits(&b) - digits(&c) + *a + *b + *c;
}

void _start(void) {
  unsigned values[3] = {port, port, port};
  show((const char *)port, values);
  for (;;) {
  }
}
