/* Reads SimGrid's XML files through expat. No DTD or external entity is ever opened. An element or attribute that no
 * rule asks for is refused by name, and every failure gets the file and line. */
#ifndef SH_SIM_READERS_XML_H
#define SH_SIM_READERS_XML_H

#include "sim/readers/units.h"

enum { SH_MOST_XML_DEPTH = 64, SH_MOST_ATTRIBUTES = 64 };

typedef struct sh_tag {
    const char *name;
    const char *const *attributes; /* name, value, ..., null */
    uint64_t taken;                /* a bit for each that was asked for */
    const char *repeated;          /* one of those that is there twice, maybe in two spellings */
    size_t line;
} sh_tag;

typedef struct sh_xml_rule {
    const char *names, *parents;                      /* each a list with spaces between; the root's parent is "/" */
    shoal_status (*open)(void *context, sh_tag *tag); /* if null, the element and all in it are passed over */
    shoal_status (*close)(void *context);             /* may be null */
    void (*text)(void *context, const char *text, size_t bytes); /* gets its content in pieces; may be null */
} sh_xml_rule;

/* The rules are ended by one with no names. The first that fits is used. */
shoal_status sh_xml_read(const char *path, const sh_xml_rule *rules, void *context);

/* The rule for <platform>, the root of platforms and deployments alike. */
shoal_status sh_xml_open_root(void *context, sh_tag *tag);

bool sh_is_among(const char *name, const char *names);

/* Null for an attribute that is absent or empty. `names` lists its spellings. */
const char *sh_tag_find(sh_tag *tag, const char *names);
shoal_status sh_tag_text(sh_tag *tag, const char *names, const char **text);

/* With a null `fallback` the attribute is required. */
shoal_status sh_tag_quantity(sh_tag *tag, const char *names, sh_quantity quantity, const char *fallback, double *value);
shoal_status sh_tag_integer(sh_tag *tag, const char *name, int least, int fallback, int *value);

/* The index of its value among `choices`, which end with a null. Absent, it is the first. */
shoal_status sh_tag_choice(sh_tag *tag, const char *name, const char *const *choices, int *index);

/* Takes the attribute only if its value is among `values`, which are those that change nothing. */
void sh_tag_allow(sh_tag *tag, const char *name, const char *values);

/* Refuses an attribute that is repeated, or that has a value and was not asked for. */
shoal_status sh_tag_check_rest(const sh_tag *tag);

#endif
