/* shoal export: a recording in the formats of other tools. */
#include "export.h"

#include "base/draft.h"
#include "base/hash.h"
#include "base/memory.h"
#include "sim/readers/units.h"

#include <getopt.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

sh_count *sh_tally_find(sh_map *tally, uint64_t key) {
    sh_count *count = sh_map_find(tally, key);
    if (!count) {
        count = sh_duplicate(&(sh_count){.key = key}, sizeof *count);
        sh_map_put(tally, key, count);
    }
    return count;
}

uint64_t sh_channel_key(const sh_event *message) {
    bool sends = message->type == SH_EVENT_SEND;
    const int channel[] = {sends ? message->position : message->peer, sends ? message->peer : message->position,
                           message->tag};
    return sh_hash(channel, sizeof channel, message->group->index);
}

enum { EXIT_USAGE = 2 };

static const char HELP[] =
    "Usage: shoal export [OPTION...] RECORDING\n"
    "\n"
    "Writes a recording in another tool's format.\n"
    "RECORDING is a folder that `shoal run --record` made. For Perfetto it becomes a file of trace events in JSON, "
    "with\n"
    "the measured times. For SimGrid it becomes a folder of traces that `smpirun -replay` takes, and whatever that\n"
    "dialect cannot hold is named.\n"
    "\n"
    "  --format perfetto|simgrid  the format (default: perfetto)\n"
    "  -o, --output FILE          the file or folder to write, or - for Perfetto's on the standard output\n"
    "                             (default: the recording's name with .json or .simgrid, in this folder)\n"
    "  --overwrite                replace what is there\n"
    "  --speed SPEED              for SimGrid: the speed of the recorded CPUs, which turns time into flops (default: "
    "1Gf)\n"
    "  -h, --help                 show this text\n"
    "\n"
    "The exit status is 1 for bad input, and 2 for a wrong command line.\n"
    "\n"
    "Examples:\n"
    "  shoal export run1\n"
    "  shoal export --format simgrid --speed 10Gf --output traces run1\n";

static const struct export_format {
    const char *name, *suffix;
    shoal_status (*write)(const sh_export *export);
} FORMATS[] = {{"perfetto", "json", sh_export_perfetto}, {"simgrid", "simgrid", sh_export_simgrid}};

typedef struct order {
    sh_export export;
    const struct export_format *format;
    const char *folder;
    bool wants_help;
} order;

shoal_status sh_export_check_room(const sh_export *export, const char *path) {
    if (export->overwrites || access(path, F_OK) != 0 || sh_is_special_file(path)) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "%s exists; add --overwrite to replace it", path);
}

shoal_status sh_export_finish(FILE *file, const char *path, shoal_status status) {
    bool has_failed = ferror(file);
    has_failed |= fclose(file) != 0;
    return status == SHOAL_OK && has_failed ? sh_fail_system("cannot write %s", path) : status;
}

static shoal_status choose_format(order *order, const char *name) {
    for (order->format = FORMATS; order->format < FORMATS + SH_COUNT_OF(FORMATS); order->format++)
        if (strcasecmp(name, order->format->name) == 0) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "--format takes perfetto or simgrid, not \"%s\"", name);
}

static shoal_status read_speed(const char *text, double *speed) {
    if (sh_read_quantity(text, SH_SPEED, speed) != SHOAL_OK)
        return sh_fail(SHOAL_INVALID, "--speed: %s", sh_error_text());
    return *speed >= 1 && *speed <= 1e18 ? SHOAL_OK : sh_fail(SHOAL_INVALID, "--speed is from 1f to 1Ef, not %s", text);
}

static shoal_status take_option(order *order, int option, const char *word) {
    switch (option) {
    case 'f': return choose_format(order, optarg);
    case 's': return read_speed(optarg, &order->export.flops_a_second);
    case 'o': return order->export.output = optarg, SHOAL_OK;
    case 'w': return order->export.overwrites = true, SHOAL_OK;
    case 'h': return order->wants_help = true, SHOAL_OK;
    case ':': return sh_fail(SHOAL_INVALID, "%s needs a value", word);
    default: return sh_fail(SHOAL_INVALID, "unknown option %s; `shoal export --help` lists them", word);
    }
}

static shoal_status read_order(order *order, int count, char **words) {
    static const struct option OPTIONS[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'},
        {"speed", required_argument, NULL, 's'},  {"overwrite", no_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},         {0}};
    for (int option; (option = getopt_long(count, words, ":o:h", OPTIONS, NULL)) != -1;)
        SH_TRY(take_option(order, option, words[optind - 1]));
    order->folder = words[optind];
    if (order->wants_help || optind == count - 1) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "name one recording; for example: shoal export run1");
}

static char *default_output(const order *order) {
    char *path = realpath(order->folder, NULL);
    char *output = sh_format("%s.%s", path ? strrchr(path, '/') + 1 : "recording", order->format->suffix);
    free(path);
    return output;
}

static shoal_status carry_out(order *order) {
    SH_TRY(sh_recording_open(order->folder, &order->export.recording));
    char *output = default_output(order);
    order->export.output = order->export.output ?: output;
    shoal_status status = order->format->write(&order->export);
    free(output);
    sh_recording_close(order->export.recording);
    return status;
}

int main(int count, char **words) {
    order order = {.export.flops_a_second = 1e9, .format = FORMATS};
    if (read_order(&order, count, words) != SHOAL_OK) return sh_say("%s", sh_error_text()), EXIT_USAGE;
    if (order.wants_help) return fputs(HELP, stdout), EXIT_SUCCESS;
    if (carry_out(&order) != SHOAL_OK) return sh_say("%s", sh_error_text()), EXIT_FAILURE;
    return EXIT_SUCCESS;
}
