#include "sim/readers/xml.h"

#include "sim/readers/lines.h"

#include <expat.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct reader {
    XML_Parser parser;
    const sh_xml_rule *rules;
    void *context;
    shoal_status status;
    size_t failed_line, depth;
    const sh_xml_rule *open[SH_MOST_XML_DEPTH];
} reader;

bool sh_is_among(const char *name, const char *names) {
    size_t wanted = strlen(name);
    for (size_t length; *names; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        if (length == wanted && memcmp(names, name, length) == 0) return true;
    }
    return false;
}

/* Of the first name in a list. */
static int first_length(const char *names) { return (int)strcspn(names, " "); }

const char *sh_tag_find(sh_tag *tag, const char *names) {
    for (size_t i = 0; tag->attributes[2 * i]; i++) {
        if (!sh_is_among(tag->attributes[2 * i], names) || !*tag->attributes[2 * i + 1]) continue;
        tag->taken |= (uint64_t)1 << i;
        return tag->attributes[2 * i + 1];
    }
    return NULL;
}

shoal_status sh_tag_text(sh_tag *tag, const char *names, const char **text) {
    *text = sh_tag_find(tag, names);
    return *text ? SHOAL_OK : sh_fail(SHOAL_INVALID, "%s needs \"%.*s\"", tag->name, first_length(names), names);
}

static shoal_status in_attribute(shoal_status status, const sh_tag *tag, const char *names) {
    if (status == SHOAL_OK) return status;
    return sh_fail(status, "%.*s of %s: %s", first_length(names), names, tag->name, sh_error_text());
}

shoal_status sh_tag_quantity(sh_tag *tag, const char *names, sh_quantity quantity, const char *fallback,
                             double *value) {
    const char *text = fallback;
    if (!fallback || sh_tag_find(tag, names)) SH_TRY(sh_tag_text(tag, names, &text));
    return in_attribute(sh_read_quantity(text, quantity, value), tag, names);
}

shoal_status sh_tag_integer(sh_tag *tag, const char *name, int least, int fallback, int *value) {
    const char *text = sh_tag_find(tag, name);
    int64_t number = fallback;
    if (text) SH_TRY(in_attribute(sh_read_integer(text, least, INT32_MAX, &number), tag, name));
    *value = (int)number;
    return SHOAL_OK;
}

shoal_status sh_tag_choice(sh_tag *tag, const char *name, const char *const *choices, int *index) {
    const char *text = sh_tag_find(tag, name);
    for (*index = 0; choices[*index]; ++*index)
        if (!text || strcasecmp(text, choices[*index]) == 0) return SHOAL_OK;
    sh_set_error("%s=\"%.60s\" of %s is not modelled; it may be %s", name, text, tag->name, choices[0]);
    for (size_t i = 1; choices[i]; i++) sh_set_error("%s, %s", sh_error_text(), choices[i]);
    return SHOAL_UNSUPPORTED;
}

void sh_tag_allow(sh_tag *tag, const char *name, const char *values) {
    uint64_t taken = tag->taken;
    const char *text = sh_tag_find(tag, name);
    if (text && !sh_is_among(text, values)) tag->taken = taken;
}

shoal_status sh_tag_check_rest(const sh_tag *tag) {
    for (size_t i = 0; tag->attributes[2 * i]; i++)
        if (!(tag->taken >> i & 1) && *tag->attributes[2 * i + 1])
            return sh_fail(SHOAL_UNSUPPORTED, "%.60s=\"%.60s\" of %s is unknown or not modelled",
                           tag->attributes[2 * i], tag->attributes[2 * i + 1], tag->name);
    return SHOAL_OK;
}

shoal_status sh_xml_open_root(void *context, sh_tag *tag) {
    (void)context;
    double version;
    SH_TRY(sh_tag_quantity(tag, "version", SH_PLAIN, NULL, &version));
    if (version >= 3 && version <= 4.1) return SHOAL_OK;
    return sh_fail(SHOAL_UNSUPPORTED, "platform version %g cannot be read; versions 3 to 4.1 can", version);
}

static void stop_on(reader *reader, shoal_status status) {
    if (status == SHOAL_OK) return;
    reader->status = status;
    reader->failed_line = XML_GetCurrentLineNumber(reader->parser);
    XML_StopParser(reader->parser, XML_FALSE);
}

static bool fits(const sh_xml_rule *rule, const char *name, const sh_xml_rule *parent) {
    char first[32] = "/";
    if (parent) snprintf(first, sizeof first, "%.*s", first_length(parent->names), parent->names);
    return sh_is_among(name, rule->names) && sh_is_among(first, rule->parents);
}

static shoal_status find_rule(const reader *reader, const char *name, const sh_xml_rule *parent,
                              const sh_xml_rule **found) {
    for (*found = reader->rules; (*found)->names; ++*found)
        if (fits(*found, name, parent)) return SHOAL_OK;
    if (!parent) return sh_fail(SHOAL_INVALID, "the root element is <%.60s>, not <platform>", name);
    return sh_fail(SHOAL_UNSUPPORTED, "<%.60s> in <%.*s> is unknown or not modelled", name, first_length(parent->names),
                   parent->names);
}

static shoal_status open_element(reader *reader, const char *name, const char **attributes) {
    if (reader->depth == SH_MOST_XML_DEPTH)
        return sh_fail(SHOAL_INVALID, "elements are nested deeper than the limit of %d", SH_MOST_XML_DEPTH);
    const sh_xml_rule *parent = reader->depth ? reader->open[reader->depth - 1] : NULL, *rule = parent;
    if (!parent || parent->open) SH_TRY(find_rule(reader, name, parent, &rule));
    reader->open[reader->depth++] = rule;
    if (!rule->open) return SHOAL_OK;
    for (size_t count = 0; attributes[2 * count]; count++)
        if (count == SH_MOST_ATTRIBUTES) return sh_fail(SHOAL_INVALID, "<%s> has too many attributes", name);
    sh_tag tag = {name, attributes, 0, XML_GetCurrentLineNumber(reader->parser)};
    SH_TRY(rule->open(reader->context, &tag));
    return sh_tag_check_rest(&tag);
}

static void on_start(void *data, const char *name, const char **attributes) {
    reader *reader = data;
    if (reader->status == SHOAL_OK) stop_on(reader, open_element(reader, name, attributes));
}

static void on_end(void *data, const char *name) {
    (void)name;
    reader *reader = data;
    if (reader->status != SHOAL_OK) return;
    const sh_xml_rule *rule = reader->open[--reader->depth];
    if (rule->close) stop_on(reader, rule->close(reader->context));
}

static void on_skipped_entity(void *data, const char *name, int is_parameter) {
    if (!is_parameter) stop_on(data, sh_fail(SHOAL_INVALID, "the entity \"%.60s\" is not defined in this file", name));
}

static int on_external_entity(XML_Parser parser, const char *context, const char *base, const char *system,
                              const char *public) {
    (void)context, (void)base, (void)public;
    stop_on(XML_GetUserData(parser), sh_fail(SHOAL_UNSUPPORTED, "the external entity \"%.200s\" is not read", system));
    return XML_STATUS_ERROR;
}

static shoal_status parse(reader *reader, sh_lines *file) {
    char bytes[64 * SH_KIB];
    for (size_t count = 1, total = 0; count > 0; total += count) {
        SH_TRY(sh_lines_read(file, bytes, sizeof bytes, &count));
        if (XML_Parse(reader->parser, bytes, (int)count, count == 0) != XML_STATUS_OK && reader->status == SHOAL_OK)
            stop_on(reader, sh_fail(SHOAL_INVALID, "bad XML: %s", XML_ErrorString(XML_GetErrorCode(reader->parser))));
        XML_Index parsed = XML_GetCurrentByteIndex(reader->parser);
        if (reader->status == SHOAL_OK && parsed >= 0 && total > (size_t)parsed + SH_MOST_LINE_BYTES)
            stop_on(reader, sh_fail(SHOAL_INVALID, "a tag or comment is longer than the limit of 4 MiB"));
        SH_TRY(sh_at_place(reader->status, file->path, reader->failed_line));
    }
    return SHOAL_OK;
}

shoal_status sh_xml_read(const char *path, const sh_xml_rule *rules, void *context) {
    reader reader = {.parser = XML_ParserCreate(NULL), .rules = rules, .context = context};
    if (!reader.parser) return sh_fail(SHOAL_NO_MEMORY, "no memory to read %s", path);
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetSkippedEntityHandler(reader.parser, on_skipped_entity);
    XML_SetExternalEntityRefHandler(reader.parser, on_external_entity);
    sh_lines file;
    shoal_status status = sh_lines_open(&file, path);
    if (status == SHOAL_OK) status = parse(&reader, &file);
    sh_lines_close(&file);
    XML_ParserFree(reader.parser);
    return status;
}
