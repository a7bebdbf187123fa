#include "options.h"

#include "base/memory.h"

#include <getopt.h>
#include <string.h>

void sh_replay_print_help(void) {
    fputs("Usage: shoal replay TRACE... --cluster hosts=N,speed=S,bw=B,lat=L [OPTION...]\n"
          "       shoal replay TRACE... --platform FILE [OPTION...]\n"
          "\n"
          "Simulates a trace of a parallel program on a platform, and prints how long it would take.\n"
          "TRACE is one of SimGrid's, of SMPI or MSG, or a list of them; any file may be gzipped.\n"
          "Options take one dash or two, so smpirun's replay command works as it is.\n"
          "\n"
          "  --cluster TEXT       hosts=, speed=, bw= and lat=, and at will cores=, bb_bw= (a backbone),\n"
          "                       topology= and any other attribute of SimGrid's <cluster>\n"
          "  --platform FILE      a SimGrid platform, version 3 to 4.1\n"
          "  --hostfile FILE      a host, or HOST:COUNT, on each line; ranks take the lines in turn\n"
          "  --deployment FILE    the hosts of an MSG trace's actors, and at will their traces\n"
          "  --np N               the number of ranks (default: as many as the trace has)\n"
          "  --replay TRACE       the same as TRACE\n"
          "  --cfg=NAME:VALUE     a SimGrid option, such as network/model:LV08 or smpi/allreduce:rdb\n"
          "  --collectives WHOSE  simgrid (default), or shoal for the algorithms that Shoal would select\n"
          "  --json               print the result for every rank and link, as JSON\n"
          "  --verbose            print each action with its times\n"
          "  --map                print each rank's host\n"
          "  --quiet              show no progress\n"
          "\n"
          "The exit status is 1 for bad input or a deadlock, and 2 for a wrong command line.\n"
          "\n"
          "Example:\n"
          "  shoal replay trace.txt --cluster hosts=64,speed=10Gf,bw=100Gbps,lat=2us\n",
          stdout);
}

enum { OPERAND = 1, PLATFORM, CLUSTER, HOSTFILE, DEPLOYMENT, RANKS, OPTION, COLLECTIVES };
enum { JSON = 16, VERBOSE, QUIET, MAP, HELP, VERSION, IGNORED };

static const struct option OPTIONS[] = {
    {"platform", required_argument, NULL, PLATFORM},
    {"cluster", required_argument, NULL, CLUSTER},
    {"hostfile", required_argument, NULL, HOSTFILE},
    {"machinefile", required_argument, NULL, HOSTFILE},
    {"deployment", required_argument, NULL, DEPLOYMENT},
    {"np", required_argument, NULL, RANKS},
    {"n", required_argument, NULL, RANKS},
    {"replay", required_argument, NULL, OPERAND},
    {"cfg", required_argument, NULL, OPTION},
    {"collectives", required_argument, NULL, COLLECTIVES},
    {"json", no_argument, NULL, JSON},
    {"verbose", no_argument, NULL, VERBOSE},
    {"quiet", no_argument, NULL, QUIET},
    {"map", no_argument, NULL, MAP},
    {"help", no_argument, NULL, HELP},
    {"h", no_argument, NULL, HELP},
    {"version", no_argument, NULL, VERSION},
    /* Those of smpirun that have no bearing on the time. */
    {"log", required_argument, NULL, IGNORED},
    {"tmpdir", required_argument, NULL, IGNORED},
    {"no-privatize", no_argument, NULL, IGNORED},
    {"keep-temps", no_argument, NULL, IGNORED},
    {"foreground", no_argument, NULL, IGNORED},
    {"analyze", no_argument, NULL, IGNORED},
    {0},
};

static shoal_status take_ranks(sh_inputs *inputs, const char *text) {
    int64_t ranks;
    if (sh_read_integer(text, 1, SH_MOST_RANKS, &ranks) != SHOAL_OK)
        return sh_fail(SHOAL_INVALID, "-np: %s", sh_error_text());
    inputs->ranks = (int)ranks;
    return SHOAL_OK;
}

static shoal_status take_collectives(sh_inputs *inputs, const char *whose) {
    inputs->shoal_collectives = strcmp(whose, "shoal") == 0;
    if (inputs->shoal_collectives || strcmp(whose, "simgrid") == 0) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "--collectives is simgrid or shoal, not \"%s\"", whose);
}

static shoal_status take(sh_replay_options *options, int option, const char *word) {
    sh_inputs *inputs = &options->inputs;
    switch (option) {
    case OPERAND: inputs->traces[inputs->trace_count++] = optarg; break;
    case OPTION: inputs->options[inputs->option_count++] = optarg; break;
    case PLATFORM: inputs->platform = optarg; break;
    case CLUSTER: inputs->cluster = optarg; break;
    case HOSTFILE: inputs->hostfile = optarg; break;
    case DEPLOYMENT: inputs->deployment = optarg; break;
    case RANKS: return take_ranks(inputs, optarg);
    case COLLECTIVES: return take_collectives(inputs, optarg);
    case JSON: options->json = true; break;
    case VERBOSE: options->verbose = inputs->keeps_text = true; break;
    case QUIET: options->quiet = true; break;
    case MAP: options->map = true; break;
    case HELP: options->wants_help = true; break;
    case VERSION: options->wants_version = true; break;
    case IGNORED: break;
    case ':': return sh_fail(SHOAL_INVALID, "%s needs a value", word);
    default: return sh_fail(SHOAL_UNSUPPORTED, "the option %s is unknown or not modelled", word);
    }
    return SHOAL_OK;
}

static shoal_status check(const sh_inputs *inputs) {
    if (!inputs->trace_count && !inputs->deployment) return sh_fail(SHOAL_INVALID, "name a trace");
    if (!inputs->platform == !inputs->cluster)
        return sh_fail(SHOAL_INVALID,
                       "give either --platform FILE or --cluster hosts=64,speed=10Gf,bw=100Gbps,lat=2us");
    if (inputs->deployment && (inputs->hostfile || inputs->ranks))
        return sh_fail(SHOAL_INVALID, "--deployment places the ranks, so it cannot go with --hostfile or --np");
    return SHOAL_OK;
}

shoal_status sh_replay_options_parse(sh_replay_options *options, int count, char **words) {
    *options = (sh_replay_options){.inputs = {.traces = sh_allocate_zeroed((size_t)count, sizeof(char *)),
                                              .options = sh_allocate_zeroed((size_t)count, sizeof(char *))}};
    for (int option; (option = getopt_long_only(count, words, "-:", OPTIONS, NULL)) != -1;)
        SH_TRY(take(options, option, words[optind - 1]));
    while (optind < count) options->inputs.traces[options->inputs.trace_count++] = words[optind++];
    return options->wants_help || options->wants_version ? SHOAL_OK : check(&options->inputs);
}

void sh_replay_options_free(sh_replay_options *options) {
    free(options->inputs.traces);
    free(options->inputs.options);
}
