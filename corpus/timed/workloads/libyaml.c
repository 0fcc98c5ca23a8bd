/* LibYAML's scanner. */
#include "../workload.h"
#include "yaml.h"

WORKLOAD(scan) {
    static unsigned char text[6000];
    static int length;
    int tokens = 0;
    ONCE length = babble(text, sizeof text,
                         PHRASES("name: a plain value\n", "list:\n  - 1\n  - two\n", "flow: {x: 1, y: [2, 3]}\n",
                                 "quoted: \"with \\t escapes\"\n", "# a comment\n", "block: |\n  first\n  second\n"));
    REPEAT(6) {
        yaml_parser_t parser;
        yaml_token_t token;
        yaml_parser_initialize(&parser);
        yaml_parser_set_input_string(&parser, text, length);
        for (; yaml_parser_scan(&parser, &token) && token.type; tokens++) yaml_token_delete(&token);
        yaml_parser_delete(&parser);
    }
    return tokens;
}
