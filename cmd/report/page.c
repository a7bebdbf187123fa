#include "page.h"

#include "base/draft.h"
#include "base/memory.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Made by embed.cmake. */
extern const char SH_PAGE_TEMPLATE[];

/* Every release's page starts so, which is how it is known again. */
static const char SIGNATURE[] = "<!DOCTYPE html>\n<!-- A report by Shoal. -->\n";
static const char DATA_TAG[] = "<script type=\"application/json\" id=\"data\">";

/* Enough for a nanosecond in a quarter of an hour. */
enum { DIGITS = 12 };

static bool is_report(const char *path) {
    char start[sizeof SIGNATURE] = "";
    FILE *file = fopen(path, "re");
    if (!file) return false;
    size_t count = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    return count == 0 || strcmp(start, SIGNATURE) == 0;
}

shoal_status sh_page_check(const char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!*path || (exists && S_ISDIR(status.st_mode)))
        return sh_fail(SHOAL_INVALID, "cannot write \"%s\": it names no file", path);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT) return sh_fail_system("cannot write %s", path);
    if (sh_is_special_file(path)) return SHOAL_OK;
    if (exists && !is_report(path))
        return sh_fail(SHOAL_INVALID, "%s exists and is not a report; remove it, or name another file", path);
    char *target = exists ? realpath(path, NULL) : sh_duplicate_text(path);
    shoal_status result = access(dirname(target), W_OK) == 0 ? SHOAL_OK : sh_fail_system("cannot write %s", path);
    free(target);
    return result;
}

/* JSON has a '<' only in strings. Without any, no name can end the script or start a comment in it. */
static int put_json(const char *text, size_t bytes, void *file) {
    for (size_t i = 0; i < bytes; i++) {
        if (text[i] == '<')
            fputs("\\u003c", file);
        else
            putc_unlocked(text[i], file);
    }
    return 0;
}

static bool fill(FILE *file, const json_t *report) {
    const char *rest = strstr(SH_PAGE_TEMPLATE, DATA_TAG) + strlen(DATA_TAG);
    fwrite(SH_PAGE_TEMPLATE, 1, (size_t)(rest - SH_PAGE_TEMPLATE), file);
    return json_dump_callback(report, put_json, file, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS)) == 0 &&
           fputs(rest, file) != EOF;
}

shoal_status sh_page_write(const char *path, const json_t *report) {
    SH_TRY(sh_page_check(path));
    sh_draft draft;
    bool is_whole = sh_draft_open(&draft, path) && fill(draft.file, report) && sh_draft_close(&draft);
    return sh_draft_settle(&draft, is_whole) ? SHOAL_OK : sh_fail_system("cannot write %s", path);
}
