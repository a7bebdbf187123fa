/* SimGrid's profiles: lines of a time and a value, and at will PERIODICITY or LOOPAFTER. */
#include "sim/readers/platform_xml.h"

#include "base/memory.h"
#include "sim/engine/clock.h"
#include "sim/readers/lines.h"

#include <string.h>
#include <strings.h>

typedef struct profile_reader {
    sh_profile *profile;
    double pause; /* between the last step and the next repetition; negative for none */
} profile_reader;

static double last_time(const sh_profile *profile) {
    return profile->count ? profile->steps[profile->count - 1].time : 0;
}

static shoal_status add_line(profile_reader *reader, char *line) {
    sh_profile *profile = reader->profile;
    if (!*line || *line == '#' || *line == '%') return SHOAL_OK;
    char *value = sh_cut_word(line), *rest = sh_cut_word(value);
    if (strcasecmp(line, "PERIODICITY") == 0) return sh_read_amount(value, SH_PLAIN, &profile->period);
    if (strcasecmp(line, "LOOPAFTER") == 0) return sh_read_amount(value, SH_PLAIN, &reader->pause);
    if (strcasecmp(line, "STOCHASTIC") == 0) return sh_fail(SHOAL_UNSUPPORTED, "stochastic profiles are not modelled");
    if (!*value || (*rest && *rest != '#'))
        return sh_fail(SHOAL_INVALID, "write a time and a value, with a space between");
    struct sh_profile_step step;
    SH_TRY(sh_read_amount(line, SH_PLAIN, &step.time));
    SH_TRY(sh_read_amount(value, SH_PLAIN, &step.value));
    if (step.time < last_time(profile)) return sh_fail(SHOAL_INVALID, "the time %s is before the one above it", line);
    profile->steps = sh_grow(profile->steps, &profile->capacity, profile->count + 1, sizeof step);
    profile->steps[profile->count++] = step;
    return SHOAL_OK;
}

static shoal_status set_period(const profile_reader *reader) {
    sh_profile *profile = reader->profile;
    if (profile->period > 0 && reader->pause > 0)
        return sh_fail(SHOAL_INVALID, "it has both a periodicity and LOOPAFTER");
    if (profile->period == 0 && reader->pause >= 0) profile->period = last_time(profile) + reader->pause;
    if (profile->period == 0 || (profile->period >= last_time(profile) && profile->period > SH_INSTANT_SECONDS))
        return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "its period of %g s is too short for its steps", profile->period);
}

static shoal_status add_lines(profile_reader *reader, sh_lines *lines) {
    for (char *line;;) {
        SH_TRY(sh_lines_next(lines, &line));
        SH_TRY(sh_at_place(line ? add_line(reader, line) : set_period(reader), lines->path, lines->number));
        if (!line) return SHOAL_OK;
    }
}

shoal_status sh_profile_read(sh_profile *profile, const char *holder, const char *name) {
    char *path = sh_path_named_in(holder, name);
    sh_lines lines;
    shoal_status status = sh_lines_open(&lines, path);
    if (status == SHOAL_OK) status = add_lines(&(profile_reader){profile, -1}, &lines);
    sh_lines_close(&lines);
    free(path);
    return status;
}

shoal_status sh_profile_parse(sh_profile *profile, char *text) {
    profile_reader reader = {profile, -1};
    for (char *line; (line = strsep(&text, "\r\n"));) SH_TRY(add_line(&reader, line + strspn(line, " \t")));
    return set_period(&reader);
}
