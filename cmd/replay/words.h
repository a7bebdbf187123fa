/* Quantities and users' names, made fit to be shown. */
#ifndef SH_CMD_REPLAY_WORDS_H
#define SH_CMD_REPLAY_WORDS_H

#include "sim/readers/units.h"

#include <jansson.h>

typedef struct sh_word {
    char text[48];
} sh_word;

/* With four digits and a unit that sh_read_quantity takes back, such as "1.25 GBps". */
sh_word sh_word_of(double value, sh_quantity quantity);
sh_word sh_word_of_bit_rate(double bytes_a_second);
static inline sh_word sh_word_of_time(double seconds) { return sh_word_of(seconds, SH_TIME); }

/* A JSON string of any bytes: those that are not UTF-8 become U+FFFD, and an ellipsis stands for what is beyond
 * `most_bytes`. Null for null. */
json_t *sh_json_text(const char *text, size_t most_bytes);

static inline double sh_share(double part, double whole) { return whole > 0 ? part / whole : 0; }

#endif
