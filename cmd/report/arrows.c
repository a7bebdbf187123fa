#include "arrows.h"

#include "base/hash.h"
#include "base/memory.h"

static void thin(sh_arrows *arrows) {
    size_t count = 0;
    arrows->zeros = 2 * arrows->zeros + 1;
    for (size_t i = 0; i < arrows->count; i++)
        if (!(arrows->kept[i].lot & arrows->zeros)) arrows->kept[count++] = arrows->kept[i];
    arrows->count = count;
}

/* Taking every so-manyth would, in a regular program, pick the same few ranks each time. */
void sh_arrows_add(sh_arrows *arrows, sh_arrow arrow, bool essential) {
    if (arrow.end < arrows->window.start || arrow.start > arrows->window.end) return;
    arrows->seen++;
    arrow.lot = essential ? 0 : sh_hash_number(arrows->seen, 0);
    if (arrow.lot & arrows->zeros) return;
    arrows->kept = sh_grow(arrows->kept, &arrows->capacity, arrows->count + 1, sizeof arrow);
    arrows->kept[arrows->count++] = arrow;
    while (arrows->count > arrows->most) thin(arrows);
}

json_t *sh_arrows_json(const sh_arrows *arrows) {
    json_t *list = json_array();
    for (size_t i = 0; i < arrows->count; i++) {
        const sh_arrow *arrow = &arrows->kept[i];
        json_int_t start = sh_ticks_at(arrows->window, arrow->start), end = sh_ticks_at(arrows->window, arrow->end);
        json_int_t fields[] = {arrow->from, arrow->to, start, end - start, (json_int_t)arrow->bytes};
        for (size_t field = 0; field < SH_COUNT_OF(fields); field++)
            json_array_append_new(list, json_integer(fields[field]));
    }
    return json_pack("{sI so}", "seen", (json_int_t)arrows->seen, "list", list);
}
