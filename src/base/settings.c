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

static const setting SETTINGS[] = {
    {"SHOAL_TRANSPORT", offsetof(sh_settings, transport), parse_choice, "auto, shm", "auto"},
    {"SHOAL_REPRODUCIBLE", offsetof(sh_settings, reproducible), parse_choice, "0, 1", "0"},
};

shoal_status sh_settings_read(sh_settings *settings) {
    for (const setting *each = SETTINGS; each < SETTINGS + SH_COUNT_OF(SETTINGS); each++) {
        const char *text = getenv(each->name);
        SH_TRY(each->parse(each, text && *text ? text : each->standard, (char *)settings + each->field_offset));
    }
    return SHOAL_OK;
}
