#include "study.h"

#include "replay/summary.h"

#include "base/memory.h"

#include <math.h>

typedef struct sh_watched_link watched_link;

/* Either side is a watched link, or only the number that one starts with. */
static int by_number(const void *left, const void *right) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

void sh_traffic_init(sh_traffic *traffic, size_t ranks, sh_time_window window, const sh_outcome *outcome) {
    sh_leaders busiest = sh_busiest_links(outcome, SH_MOST_LEADERS);
    *traffic = (sh_traffic){.outcome = outcome,
                            .messages = {.window = window, .most = SH_MOST_MESSAGES},
                            .rows = sh_rows_for(ranks, SH_MOST_MATRIX_ROWS),
                            .watched_count = busiest.count};
    traffic->matrix = sh_allocate_zeroed(traffic->rows.count * traffic->rows.count, sizeof *traffic->matrix);
    for (size_t i = 0; i < busiest.count; i++) {
        traffic->watched[i].link = &outcome->links[busiest.index[i]];
        traffic->watched[i].number = traffic->watched[i].link->hop.link;
    }
    qsort(traffic->watched, busiest.count, sizeof(watched_link), by_number);
}

void sh_traffic_destroy(sh_traffic *traffic) {
    free(traffic->messages.kept);
    free(traffic->matrix);
}

/* A message counts as if its rate were even while it was under way. */
static void load_links(sh_traffic *traffic, const sh_delivery *delivery) {
    sh_time_window stretch = {delivery->started, delivery->arrived}, run = {0, traffic->outcome->makespan};
    double rate = sh_share((double)delivery->bytes, stretch.end - stretch.start);
    for (size_t i = 0; i < delivery->route->count; i++) {
        const sh_hop *hop = &delivery->route->hops[i];
        watched_link *found = bsearch(&hop->link, traffic->watched, traffic->watched_count, sizeof *found, by_number);
        if (found) sh_spread(found->load, SH_LOAD_BINS, run, stretch, rate / hop->cables->bandwidth);
    }
}

void sh_traffic_add(sh_traffic *traffic, const sh_delivery *delivery) {
    size_t row = (size_t)delivery->from / traffic->rows.group, column = (size_t)delivery->to / traffic->rows.group;
    struct sh_traffic_cell *pair = &traffic->matrix[row * traffic->rows.count + column];
    pair->messages++;
    pair->bytes += delivery->bytes;
    sh_arrow arrow = {delivery->from, delivery->to, delivery->sent, delivery->arrived, .bytes = delivery->bytes};
    sh_arrows_add(&traffic->messages, arrow, false);
    load_links(traffic, delivery);
}

static json_t *matrix_json(const sh_traffic *traffic) {
    json_t *messages = json_array(), *bytes = json_array();
    for (size_t i = 0; i < traffic->rows.count * traffic->rows.count; i++) {
        json_array_append_new(messages, json_integer((json_int_t)traffic->matrix[i].messages));
        json_array_append_new(bytes, json_integer((json_int_t)traffic->matrix[i].bytes));
    }
    return json_pack("{sI so so}", "group", (json_int_t)traffic->rows.group, "messages", messages, "bytes", bytes);
}

static json_t *link_json(const watched_link *watched, const sh_outcome *outcome) {
    json_t *link = sh_link_json(watched->link, outcome, SH_MOST_NAME_BYTES), *percents = json_array();
    for (size_t bin = 0; bin < SH_LOAD_BINS; bin++)
        json_array_append_new(percents, json_integer(lroundf(100 * fminf(watched->load[bin], 1))));
    json_object_set_new(link, "load", percents);
    return link;
}

json_t *sh_traffic_json(const sh_traffic *traffic) {
    json_t *links = json_array();
    for (size_t i = 0; i < traffic->watched_count; i++)
        json_array_append_new(links, link_json(&traffic->watched[i], traffic->outcome));
    return json_pack("{so so so sI}", "messages", sh_arrows_json(&traffic->messages), "matrix", matrix_json(traffic),
                     "links", links, "used_links", (json_int_t)traffic->outcome->link_count);
}
