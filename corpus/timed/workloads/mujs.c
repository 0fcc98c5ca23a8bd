/* The regular expressions, numbers and letters of MuJS, an interpreter of JavaScript. */
#include "../workload.h"
#include "regexp.h"
#include "utf.h"

int js_grisu2(double, char *, int *);
double js_strtod(const char *, char **);

static char text[4000];

WORKLOAD(match) {
    static Reprog *pattern;
    int found = 0;
    ONCE {
        write_prose(text, sizeof text - 1);
        pattern = regcomp("\\b([a-m]+)(e|t|ao)\\w*\\s+[^e ]{3,}", 0, 0);
    }
    REPEAT(8) {
        Resub match;
        for (const char *at = text; !regexec(pattern, at, &match, 0); at = match.sub[0].ep) found++;
    }
    return found;
}

WORKLOAD(print_reals) {
    int exponent;
    REPEAT(120) EACH(i, 160) js_grisu2(1e3 / (i + 0.37), text + 24 * i, &exponent);
    return DIGEST(text);
}

WORKLOAD(read_reals) {
    double sum = 0;
    ONCE babble(text, sizeof text, PHRASES(" 3.14159265", " -0.5", " 6.02e23", " 1234567", " 1e-9", " 42"));
    REPEAT(75) for (char *at = text; *at;) sum += js_strtod(at, &at);
    return digest(&sum, sizeof sum);
}

WORKLOAD(upper_case) {
    static char upper[4100];
    ONCE babble(text, sizeof text, PHRASES("word ", "\xc3\xa9t\xc3\xa9 ", "\xce\xb1\xce\xb2", "\xd0\xb6", "Name "));
    REPEAT(20) {
        Rune letter;
        for (char *at = text, *to = upper; *at; to += runetochar(to, &letter)) {
            at += chartorune(&letter, at);
            letter = toupperrune(letter);
        }
    }
    return DIGEST(upper);
}
