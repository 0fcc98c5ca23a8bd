/* Strings: counts a pattern's matches, by Knuth, Morris and Pratt. */
#include "kernels.h"

int search(const char *text, int length, const char *pattern, int size, int *border) {
    int found = 0;
    border[0] = 0;
    for (int i = 1, matched = 0; i < size; i++) {
        while (matched && pattern[i] != pattern[matched]) matched = border[matched - 1];
        border[i] = matched += pattern[i] == pattern[matched];
    }
    for (int i = 0, matched = 0; i < length; i++) {
        while (matched && text[i] != pattern[matched]) matched = border[matched - 1];
        matched += text[i] == pattern[matched];
        if (matched == size) found++, matched = border[matched - 1];
    }
    return found;
}
