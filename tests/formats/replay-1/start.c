int take(void), put_text(const char *), put_number(unsigned, unsigned), parse(const char *);
unsigned check(const unsigned char *, int);
void place(int *, int);
volatile int port;
char line[32];
int cells[3];
void _start(void) {
    for (int byte; (byte = take()) >= 0;) port = byte;
    put_text(line);
    put_number(check((unsigned char *)line, port), 16);
    place(cells, parse(line));
    put_number(parse(line + 8), port);
}
