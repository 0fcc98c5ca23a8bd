/* Strings: lines, words and letters of a text. */
#include "kernels.h"

void word_count(const char *text, int length, struct counts *counts) {
    int was_blank = 1;
    for (int i = 0; i < length; i++) {
        int is_blank = text[i] == ' ' || text[i] == '\n' || text[i] == '\t';
        counts->lines += text[i] == '\n';
        counts->words += was_blank && !is_blank;
        counts->letters += (text[i] >= 'a' && text[i] <= 'z') || (text[i] >= 'A' && text[i] <= 'Z');
        was_blank = is_blank;
    }
}
