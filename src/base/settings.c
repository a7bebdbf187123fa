#include "base/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct setting {
    const char *name;
    size_t field_offset;
    shoal_status (*parse)(const struct setting *setting, const char *text, void *field);
    const char *values; /* what `parse` accepts, as shown to the user */
    const char *standard;
} setting;

/* The field is an int, and gets the position of `text` among the comma-separated values. */
static shoal_status parse_choice(const setting *setting, const char *text, void *field) {
    const char *value = setting->values;
    for (int position = 0; *value; position++) {
        size_t length = strcspn(value, ",");
        if (length == strlen(text) && strncasecmp(value, text, length) == 0) {
            *(int *)field = position;
            return SHOAL_OK;
        }
        value += length + strspn(value + length, ", ");
    }
    return sh_fail(SHOAL_INVALID, "%s is \"%s\", which is not one of %s", setting->name, text, setting->values);
}

static shoal_status refuse(const setting *setting, const char *text) {
    return sh_fail(SHOAL_INVALID, "%s is \"%s\", which is not %s", setting->name, text, setting->values);
}

static shoal_status parse_text(const setting *setting, const char *text, void *field) {
    return memccpy(field, text, 0, SH_SETTING_TEXT_BYTES) ? SHOAL_OK : refuse(setting, text);
}

/* Reads a whole number from 1 to `most`, and moves past it. Zero where there is none. */
static int take_number(const char **text, long most) {
    long number = strtol(*text, (char **)text, 10);
    return number >= 1 && number <= most ? (int)number : 0;
}

static shoal_status parse_seconds(const setting *setting, const char *text, void *field) {
    const char *rest = text;
    int seconds = *(int *)field = take_number(&rest, 3600);
    return seconds && !*rest ? SHOAL_OK : refuse(setting, text);
}

static shoal_status parse_ports(const setting *setting, const char *text, void *field) {
    sh_range *ports = field;
    const char *rest = text;
    ports->first = ports->last = take_number(&rest, UINT16_MAX);
    if (*rest == '-' || *rest == ':') {
        rest++;
        ports->last = take_number(&rest, UINT16_MAX);
    }
    return !*text || (ports->first && ports->first <= ports->last && !*rest) ? SHOAL_OK : refuse(setting, text);
}

static const setting SETTINGS[] = {
    {"SHOAL_TRANSPORT", offsetof(sh_settings, transport), parse_choice, "auto, shm, tcp, ucx", "auto"},
    {"SHOAL_INTERFACE", offsetof(sh_settings, interface), parse_text,
     "a list of interfaces or subnets of at most 255 characters", ""},
    {"SHOAL_PORTS", offsetof(sh_settings, ports), parse_ports, "a range of ports such as 40000-40099", ""},
    {"SHOAL_HOST_TIMEOUT", offsetof(sh_settings, host_timeout_seconds), parse_seconds,
     "a whole number of seconds from 1 to 3600", "30"},
    {"SHOAL_SURVIVE", offsetof(sh_settings, survive), parse_choice, "0, 1", "0"},
    {"SHOAL_STRICT", offsetof(sh_settings, strict), parse_choice, "0, 1", "0"},
    {"SHOAL_REPRODUCIBLE", offsetof(sh_settings, reproducible), parse_choice, "0, 1", "0"},
};

shoal_status sh_settings_read(sh_settings *settings) {
    for (const setting *each = SETTINGS; each < SETTINGS + SH_COUNT_OF(SETTINGS); each++) {
        const char *text = getenv(each->name);
        SH_TRY(each->parse(each, text && *text ? text : each->standard, (char *)settings + each->field_offset));
    }
    return SHOAL_OK;
}
