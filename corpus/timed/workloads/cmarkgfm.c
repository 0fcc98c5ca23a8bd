/* The escapes and scanners of cmark, a parser of Markdown. */
#include "../workload.h"
#include "buffer.h"
#include "houdini.h"
#include "scanners.h"
#include "utf8.h"

static unsigned char text[12000];
static int length;
static cmark_mem memory = {calloc, realloc, free};
static cmark_strbuf out = {&memory, cmark_strbuf__initbuf};

HELPER void write_markup(void) {
    length = babble(text, sizeof text,
                    PHRASES("some words ", "<a href=\"x/y.html\" id='k'>", "</a>", "&amp;", "&#x41;", "&eacute;",
                            "\\*", "  \n", "caf\xc3\xa9 ", "\"so\" ", "a longer run of plain text, "));
}

#define CONVERTING(convert, times)          \
    ONCE write_markup();                    \
    REPEAT(times) {                         \
        cmark_strbuf_clear(&out);           \
        convert(&out, text, length);        \
    }                                       \
    return digest(out.ptr, out.size)

WORKLOAD(escape_html) { CONVERTING(houdini_escape_html, 30); }
WORKLOAD(escape_link) { CONVERTING(houdini_escape_href, 20); }
WORKLOAD(unescape_html) { CONVERTING(houdini_unescape_html, 40); }
WORKLOAD(check_utf8) { CONVERTING(cmark_utf8proc_check, 95); }

WORKLOAD(tidy_text) {
    ONCE write_markup();
    REPEAT(30) {
        cmark_strbuf_set(&out, text, length);
        cmark_strbuf_normalize_whitespace(&out);
        cmark_strbuf_unescape(&out);
    }
    return digest(out.ptr, out.size);
}

WORKLOAD(scan_tags) {
    static int tags[1000], count;
    int matched = 0;
    ONCE {
        write_markup();
        EACH(at, length) if (text[at] == '<') tags[count++] = at + 1;
    }
    REPEAT(230) EACH(tag, count) matched += _scan_html_tag(text + tags[tag]);
    return matched;
}
