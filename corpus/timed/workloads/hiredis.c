/* The strings of hiredis, and its reader of replies. */
#include "../workload.h"
#include "read.h"
#include "sds.h"

static char text[6000];

WORKLOAD(read_replies) {
    static int length;
    int replies = 0;
    ONCE length = babble(text, sizeof text,
                         PHRASES("+OK\r\n", ":1048576\r\n", "$5\r\nhello\r\n", "*2\r\n:-17\r\n$3\r\nkey\r\n", "$-1\r\n"));
    REPEAT(40) {
        redisReader *reader = redisReaderCreateWithFunctions(0);
        redisReaderFeed(reader, text, length);
        for (void *reply; redisReaderGetReply(reader, &reply) == REDIS_OK && reply;) replies++;
        redisReaderFree(reader);
    }
    return replies;
}

WORKLOAD(split_arguments) {
    int count;
    ONCE babble(text, sizeof text, PHRASES("set ", "\"two\\twords\" ", "'it\\'s' ", "\"\\x41\\x42\" ", "user:1000:name "));
    REPEAT(15) {
        sds *words = sdssplitargs(text, &count);
        sdsfreesplitres(words, count);
    }
    return count;
}

WORKLOAD(format) {
    static sds line;
    ONCE line = sdsempty();
    REPEAT(85) {
        sdsclear(line);
        EACH(i, 100) line = sdscatfmt(line, "%s=%i of %U; ", "count", i * 7919, 1ull << i % 60);
    }
    return digest(line, strlen(line));
}

WORKLOAD(map_letters) {
    static sds line;
    ONCE {
        write_prose(text, sizeof text);
        line = sdsnewlen(text, sizeof text);
    }
    REPEAT(25) sdsmapchars(line, "aeioudlm", "eioudlma", 8);
    return digest(line, sizeof text);
}
