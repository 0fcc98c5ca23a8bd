/* A serial console as small firmware has it: a calculator, settings kept behind a checksum, and a
 * calendar. It runs a fixed script, so the output can be compared before and after tuning. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum status { OK, BAD_SYNTAX, BAD_RANGE, UNKNOWN_NAME, DIVIDE_BY_ZERO };

struct setting {
  const char *name;
  int32_t value, low, high;
};

static struct setting settings[] = {
    {"baud", 9600, 300, 921600},
    {"gain", 4, 1, 64},
    {"offset", 0, -512, 511},
    {"period", 250, 10, 60000},
};
#define SETTINGS (sizeof settings / sizeof *settings)

struct parser {
  const char *at;
  enum status status;
};

static int is_digit(char c) { return c >= '0' && c <= '9'; }
static int is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

static void skip_spaces(struct parser *p) {
  while (*p->at == ' ' || *p->at == '\t') p->at++;
}

static int accept(struct parser *p, char c) {
  skip_spaces(p);
  if (*p->at != c) return 0;
  p->at++;
  return 1;
}

static int32_t fail(struct parser *p, enum status status) {
  if (p->status == OK) p->status = status;
  return 0;
}

static size_t read_word(struct parser *p, char *word, size_t room) {
  size_t length = 0;
  skip_spaces(p);
  while (is_letter(*p->at) && length + 1 < room) word[length++] = *p->at++ | 0x20;
  word[length] = 0;
  return length;
}

static struct setting *read_setting(struct parser *p) {
  char name[12];
  read_word(p, name, sizeof name);
  for (size_t i = 0; i < SETTINGS; i++)
    if (strcmp(settings[i].name, name) == 0) return &settings[i];
  fail(p, UNKNOWN_NAME);
  return NULL;
}

static int32_t read_number(struct parser *p) {
  uint32_t value = 0, base = 10;
  if (p->at[0] == '0' && p->at[1] == 'x') {
    base = 16;
    p->at += 2;
  } else if (p->at[0] == '0' && p->at[1] == 'b') {
    base = 2;
    p->at += 2;
  }
  for (;; p->at++) {
    uint32_t digit;
    if (is_digit(*p->at)) digit = *p->at - '0';
    else if (*p->at >= 'a' && *p->at <= 'f') digit = *p->at - 'a' + 10;
    else if (*p->at >= 'A' && *p->at <= 'F') digit = *p->at - 'A' + 10;
    else break;
    if (digit >= base) return fail(p, BAD_SYNTAX);
    value = value * base + digit;
  }
  return (int32_t)value;
}

static int32_t read_sum(struct parser *p);

static int32_t read_atom(struct parser *p) {
  if (accept(p, '-')) return -read_atom(p);
  if (accept(p, '~')) return ~read_atom(p);
  if (accept(p, '(')) {
    int32_t value = read_sum(p);
    return accept(p, ')') ? value : fail(p, BAD_SYNTAX);
  }
  if (is_digit(*p->at)) return read_number(p);
  if (is_letter(*p->at)) {
    struct setting *setting = read_setting(p);
    return setting ? setting->value : 0;
  }
  return fail(p, BAD_SYNTAX);
}

static int32_t read_product(struct parser *p) {
  int32_t value = read_atom(p);
  while (p->status == OK) {
    if (accept(p, '*')) {
      value *= read_atom(p);
    } else if (accept(p, '/')) {
      int32_t divisor = read_atom(p);
      value = divisor ? value / divisor : fail(p, DIVIDE_BY_ZERO);
    } else if (accept(p, '%')) {
      int32_t divisor = read_atom(p);
      value = divisor ? value % divisor : fail(p, DIVIDE_BY_ZERO);
    } else {
      break;
    }
  }
  return value;
}

static int32_t read_sum(struct parser *p) {
  int32_t value = read_product(p);
  while (p->status == OK) {
    if (accept(p, '+')) value += read_product(p);
    else if (accept(p, '-')) value -= read_product(p);
    else if (accept(p, '&')) value &= read_product(p);
    else if (accept(p, '|')) value |= read_product(p);
    else break;
  }
  return value;
}

uint16_t crc16(const uint8_t *bytes, size_t length) {
  uint16_t crc = 0xffff;
  for (size_t i = 0; i < length; i++) {
    crc ^= (uint16_t)(bytes[i] << 8);
    for (int bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return crc;
}

size_t pack_settings(uint8_t *page) {
  size_t length = 0;
  for (size_t i = 0; i < SETTINGS; i++) {
    uint32_t value = (uint32_t)settings[i].value;
    uint32_t zigzag = value << 1 ^ -(value >> 31);
    for (; zigzag >= 0x80; zigzag >>= 7) page[length++] = (zigzag & 0x7f) | 0x80;
    page[length++] = zigzag;
  }
  uint16_t crc = crc16(page, length);
  page[length++] = crc >> 8;
  page[length++] = crc & 0xff;
  return length;
}

static int is_leap(int year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

static int month_length(int year, int month) {
  switch (month) {
  case 2: return is_leap(year) ? 29 : 28;
  case 4: case 6: case 9: case 11: return 30;
  default: return 31;
  }
}

void print_date(uint32_t seconds) {
  int days = seconds / 86400, year = 1970, month = 1;
  while (days >= 365 + is_leap(year)) days -= 365 + is_leap(year++);
  while (days >= month_length(year, month)) days -= month_length(year, month++);
  printf("%d-%02d-%02d %02u:%02u\n", year, month, days + 1, seconds / 3600 % 24, seconds / 60 % 60);
}

enum status run_line(const char *line) {
  struct parser p = {line, OK};
  char command[8];
  read_word(&p, command, sizeof command);
  if (strcmp(command, "calc") == 0) {
    int32_t value = read_sum(&p);
    if (p.status == OK) printf("%d (0x%x)\n", (int)value, (unsigned)value);
  } else if (strcmp(command, "set") == 0) {
    struct setting *setting = read_setting(&p);
    int32_t value = accept(&p, '=') ? read_sum(&p) : fail(&p, BAD_SYNTAX);
    if (p.status != OK) return p.status;
    if (value < setting->low || value > setting->high) return BAD_RANGE;
    setting->value = value;
  } else if (strcmp(command, "date") == 0) {
    int32_t value = read_sum(&p);
    if (p.status == OK && value < 0) return BAD_RANGE;
    if (p.status == OK) print_date((uint32_t)value);
  } else if (strcmp(command, "save") == 0) {
    uint8_t page[5 * SETTINGS + 2];
    size_t length = pack_settings(page);
    for (size_t i = 0; i < length; i++) printf("%02x%c", page[i], i + 1 < length ? ' ' : '\n');
  } else {
    return UNKNOWN_NAME;
  }
  return p.status == OK && !accept(&p, 0) ? BAD_SYNTAX : p.status;
}

int main(void) {
  static const char *const script[] = {
      "calc (0x40 + 0b101) * -gain", "set baud = 9600 * 12", "set offset = -37", "set gain = 99",
      "calc baud / (period - 250)",  "date 1709210096",      "save",             "reboot",
  };
  static const char *const reasons[] = {"ok", "bad syntax", "out of range", "unknown name",
                                        "division by zero"};
  for (size_t i = 0; i < sizeof script / sizeof *script; i++) {
    printf("> %s\n", script[i]);
    puts(reasons[run_line(script[i])]);
  }
  return 0;
}
