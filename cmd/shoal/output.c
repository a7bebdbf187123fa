#include "output.h"

#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define READ_BYTES (64 * SH_KIB)
#define MOST_QUEUED_BYTES SH_MIB      /* past this a sink's ranks are not read */
#define MOST_HELD_BYTES (64 * SH_MIB) /* past this a sink's lines are no longer kept whole */
#define TICK_NS (100 * SH_MILLISECOND_NS)
enum { TERMINAL_PATIENCE_TICKS = 10 }; /* for which lines wait behind an unfinished one that someone is watching */

typedef struct buffer {
    char *bytes;
    size_t length, capacity;
} buffer;

typedef struct sink {
    int descriptor;
    bool is_file, is_terminal;
    int error;
    buffer queue;
    size_t written_bytes;     /* at the head of the queue; never all of it */
    struct stream *open_line; /* whose unfinished line the queue ends with, or null */
    size_t held_bytes;        /* by all its streams */
    int waited_ticks;
} sink;

typedef struct stream {
    int descriptor; /* or -1 */
    int rank;
    sink *sink;
    sink *copy; /* a file that also gets all that is read; or null */
    char *tag;  /* or null */
    buffer held;
    size_t whole_bytes; /* of those held, up to the last newline */
    bool stale;         /* it has held an unfinished line since the last tick */
    bool watched;
} stream;

struct sh_output {
    const sh_launch *launch;
    sink *sinks, *sinks_end; /* the launcher's standard output and standard error, and then files */
    sink *error_sink;        /* the first one too, where both lead to one place */
    struct pollfd *watches;
    uint64_t tick_ns;
    bool is_draining; /* the streams are no longer read */
    size_t stream_count;
    stream streams[]; /* each local rank's standard output, then its standard error */
};

static void append(buffer *buffer, const char *bytes, size_t length) {
    buffer->bytes = sh_grow(buffer->bytes, &buffer->capacity, buffer->length + length, 1);
    memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
}

static void drop(buffer *buffer, size_t length) {
    buffer->length -= length;
    if (length) memmove(buffer->bytes, buffer->bytes + length, buffer->length);
}

/* How much can be written now without waiting. A pipe with any room takes PIPE_BUF bytes, and in one piece. */
static size_t writable_bytes(const sink *sink, const char *bytes, size_t length) {
    if (sink->is_file) return length;
    if (poll(&(struct pollfd){sink->descriptor, POLLOUT, 0}, 1, 0) < 1) return 0;
    if (length <= PIPE_BUF) return length;
    const char *newline = memrchr(bytes, '\n', PIPE_BUF);
    return newline ? (size_t)(newline + 1 - bytes) : PIPE_BUF;
}

static void write_queue(sink *sink) {
    while (sink->written_bytes < sink->queue.length && !sink->error) {
        const char *next = sink->queue.bytes + sink->written_bytes;
        size_t length = writable_bytes(sink, next, sink->queue.length - sink->written_bytes);
        ssize_t written = length ? write(sink->descriptor, next, length) : 0;
        if (written < 0 && errno != EAGAIN && errno != EINTR) sink->error = errno;
        if (written <= 0) break;
        sink->written_bytes += (size_t)written;
    }
    if (sink->error) sink->written_bytes = sink->queue.length;
    if (sink->written_bytes < sink->queue.length / 2) return; /* so that no byte is moved many times */
    drop(&sink->queue, sink->written_bytes);
    sink->written_bytes = 0;
}

static void break_open_line(sink *sink) {
    if (sink->open_line) append(&sink->queue, "\n", 1);
    sink->open_line = NULL;
}

static void begin_line(const sh_output *output, const stream *stream) {
    if (output->launch->output.has_timestamps) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        char text[64];
        size_t length = strftime(text, sizeof text, "%F %T", localtime_r(&now.tv_sec, &(struct tm){0}));
        length += (size_t)snprintf(text + length, sizeof text - length, ".%03ld ", now.tv_nsec / 1000000);
        append(&stream->sink->queue, text, length);
    }
    if (stream->tag && *stream->tag) append(&stream->sink->queue, stream->tag, strlen(stream->tag));
}

/* Queues the first `length` bytes that the stream holds, which are at least its whole lines. */
static void release(const sh_output *output, stream *stream, size_t length) {
    sink *sink = stream->sink;
    if (length == 0) return;
    if (sink->open_line != stream) break_open_line(sink);
    bool marks_lines = stream->tag || output->launch->output.has_timestamps;
    for (const char *next = stream->held.bytes, *end = next + length; next < end;) {
        const char *newline = marks_lines ? memchr(next, '\n', (size_t)(end - next)) : NULL;
        const char *stop = newline ? newline + 1 : end;
        if (!sink->open_line) begin_line(output, stream);
        append(&sink->queue, next, (size_t)(stop - next));
        sink->open_line = stop[-1] == '\n' ? NULL : stream;
        next = stop;
    }
    drop(&stream->held, length);
    sink->held_bytes -= length;
    sink->waited_ticks = 0;
    stream->whole_bytes = 0;
    stream->stale = false;
}

static bool must_wait(const stream *stream) {
    const sink *sink = stream->sink;
    return sink->open_line && sink->open_line != stream && sink->open_line->descriptor >= 0 &&
           sink->waited_ticks < TERMINAL_PATIENCE_TICKS;
}

static void release_what_is_due(const sh_output *output, stream *stream) {
    const sink *sink = stream->sink;
    if (sink->held_bytes > MOST_HELD_BYTES) {
        release(output, stream, stream->whole_bytes ? stream->whole_bytes : stream->held.length);
    } else if (!must_wait(stream)) {
        bool continues = sink->open_line == stream && stream->whole_bytes == 0;
        release(output, stream, continues || stream->descriptor < 0 ? stream->held.length : stream->whole_bytes);
    }
}

static void close_stream(stream *stream) {
    if (stream->descriptor >= 0) close(stream->descriptor);
    stream->descriptor = -1;
}

/* Returns whether it read anything. */
static bool read_stream(stream *stream) {
    static char bytes[READ_BYTES];
    ssize_t length = read(stream->descriptor, bytes, sizeof bytes);
    if (length <= 0) {
        if (length == 0 || errno != EAGAIN) close_stream(stream); /* a pseudo-terminal ends with EIO */
        return false;
    }
    const char *newline = memrchr(bytes, '\n', (size_t)length);
    if (newline) stream->whole_bytes = stream->held.length + (size_t)(newline + 1 - bytes);
    append(&stream->held, bytes, (size_t)length);
    stream->sink->held_bytes += (size_t)length;
    if (stream->copy) append(&stream->copy->queue, bytes, (size_t)length);
    return true;
}

static void deliver(sh_output *output) {
    /* An open line goes first, since its end lets the others through. */
    for (sink *sink = output->sinks; sink < output->sinks_end; sink++)
        if (sink->open_line) release_what_is_due(output, sink->open_line);
    for (size_t i = 0; i < output->stream_count; i++) release_what_is_due(output, &output->streams[i]);
    for (sink *sink = output->sinks; sink < output->sinks_end; sink++) write_queue(sink);
}

static size_t watch(sh_output *output, struct pollfd *watches) {
    size_t count = 0;
    for (stream *stream = output->streams; stream < output->streams + output->stream_count; stream++) {
        if (stream->sink->error == EPIPE) close_stream(stream);
        stream->watched =
            stream->descriptor >= 0 && stream->sink->queue.length < MOST_QUEUED_BYTES && !output->is_draining;
        if (stream->watched) watches[count++] = (struct pollfd){stream->descriptor, POLLIN, 0};
    }
    for (sink *sink = output->sinks; sink <= output->error_sink; sink++)
        if (sink->queue.length) watches[count++] = (struct pollfd){sink->descriptor, POLLOUT, 0};
    return count;
}

static bool may_prompt(const sh_output *output, const stream *stream) {
    return stream->rank == (output->launch->input_rank == SH_NO_RANK ? 0 : output->launch->input_rank);
}

static void tick(sh_output *output) {
    output->tick_ns = sh_now_ns() + TICK_NS;
    for (sink *sink = output->sinks; sink <= output->error_sink; sink++)
        if (sink->is_terminal && sink->open_line && sink->held_bytes) sink->waited_ticks++;
    for (stream *stream = output->streams; stream < output->streams + output->stream_count; stream++) {
        if (stream->stale && !must_wait(stream)) release(output, stream, stream->held.length);
        stream->stale = stream->held.length > 0 && may_prompt(output, stream);
    }
}

void sh_output_serve(sh_output *output, struct pollfd others[SH_OTHER_WATCHES], uint64_t timeout_ns) {
    struct pollfd *watches = memcpy(output->watches, others, SH_OTHER_WATCHES * sizeof *others);
    size_t count = SH_OTHER_WATCHES + watch(output, watches + SH_OTHER_WATCHES);
    for (int i = 0; i < SH_OTHER_WATCHES; i++) watches[i].revents = 0;
    poll(watches, count, (int)sh_divide_up(sh_min(timeout_ns, TICK_NS), SH_MILLISECOND_NS));
    memcpy(others, watches, SH_OTHER_WATCHES * sizeof *others);
    watches += SH_OTHER_WATCHES;
    for (stream *stream = output->streams; stream < output->streams + output->stream_count; stream++)
        if (stream->watched && watches++->revents) read_stream(stream);
    if (sh_now_ns() >= output->tick_ns) tick(output);
    deliver(output);
}

void sh_output_drain(sh_output *output) {
    output->is_draining = true;
    for (stream *stream = output->streams; stream < output->streams + output->stream_count; stream++) {
        /* The limit is for a writer that lives on. */
        size_t most_bytes = stream->held.length + MOST_QUEUED_BYTES;
        while (stream->descriptor >= 0 && stream->held.length < most_bytes && read_stream(stream)) continue;
    }
    deliver(output);
    for (sink *sink = output->sinks; sink < output->sinks_end; sink++)
        if (sink->open_line) release(output, sink->open_line, sink->open_line->held.length);
    for (stream *stream = output->streams; stream < output->streams + output->stream_count; stream++)
        release(output, stream, stream->held.length);
    deliver(output);
}

bool sh_output_is_held(const sh_output *output) {
    for (const stream *stream = output->streams; stream < output->streams + output->stream_count; stream++)
        if (stream->descriptor >= 0) return true;
    return false;
}

static void serve_while(sh_output *output, bool (*holds)(const sh_output *)) {
    while (holds(output)) sh_output_serve(output, (struct pollfd[SH_OTHER_WATCHES]){{.fd = -1}, {.fd = -1}}, SH_NEVER);
}

void sh_output_flush(sh_output *output) { serve_while(output, sh_output_is_pending); }

static bool has_waiting_reader(const sink *sink, bool is_engines) {
    return is_engines || !(sink->is_file || sink->is_terminal);
}

void sh_output_tell_of_leftovers(sh_output *output, bool is_engines) {
    if (!sh_output_is_held(output) && !getenv("SLURM_JOB_ID")) return;
    bool drops = has_waiting_reader(output->sinks, is_engines) || has_waiting_reader(output->error_sink, is_engines);
    sh_output_say(output, sh_name_the_host(sh_format(
                              "processes that the job started are still running, and are no longer waited for%s",
                              drops && sh_output_is_held(output) ? "; what they print from now on is lost" : "")));
}

void sh_output_detach(sh_output *output, bool is_engines) {
    if (!sh_output_is_held(output) || fork() != 0) return;
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    for (sink *sink = output->sinks; sink < output->sinks + 2; sink++)
        if (has_waiting_reader(sink, is_engines)) dup2(nothing, sink->descriptor);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTTOU);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    output->is_draining = false;
    serve_while(output, sh_output_is_held);
    sh_output_flush(output);
    _exit(EXIT_SUCCESS);
}

void sh_output_say(sh_output *output, char *words) {
    char *line = sh_format("shoal: %s\n", words);
    break_open_line(output->error_sink);
    append(&output->error_sink->queue, line, strlen(line));
    write_queue(output->error_sink);
    free(line);
    free(words);
}

bool sh_output_is_pending(const sh_output *output) {
    return output->sinks[0].queue.length > 0 || output->sinks[1].queue.length > 0;
}

shoal_status sh_output_check(const sh_output *output) {
    for (const sink *sink = output->sinks; sink < output->sinks_end; sink++)
        if ((errno = sink->error) && errno != EPIPE) return sh_fail_system("some of the job's output was lost");
    return SHOAL_OK;
}

/* A program that writes to a terminal flushes each line, and its user expects that under the launcher too. */
static bool open_pseudo_terminal(int like, int ends[2]) {
    struct termios modes;
    struct winsize size;
    if (tcgetattr(like, &modes) != 0) return false;
    cfmakeraw(&modes);
    if (openpty(&ends[0], &ends[1], NULL, &modes, ioctl(like, TIOCGWINSZ, &size) == 0 ? &size : NULL) != 0)
        return false;
    for (int i = 0; i < 2; i++) fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    return true;
}

static shoal_status connect_stream(stream *stream, bool as_terminal, int *end) {
    int ends[2];
    if (!(as_terminal && open_pseudo_terminal(stream->sink->descriptor, ends)) && pipe2(ends, O_CLOEXEC) != 0)
        return sh_fail_system("cannot make a pipe for the output of rank %d", stream->rank);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    stream->descriptor = ends[0];
    *end = ends[1];
    return SHOAL_OK;
}

static struct stat open_sink(sink *sink, int descriptor) {
    struct stat file = {0};
    fstat(descriptor, &file);
    sink->descriptor = descriptor;
    sink->is_terminal = S_ISCHR(file.st_mode) && isatty(descriptor);
    sink->is_file = S_ISREG(file.st_mode) || (S_ISCHR(file.st_mode) && !sink->is_terminal);
    return file;
}

/* The caller frees it. */
static char *expand(const sh_launch *launch, const char *pattern, int rank) {
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) abort();
    for (; *pattern; pattern++) {
        switch (*pattern == '%' ? *++pattern : 0) {
        case 'r': fprintf(stream, "%d", rank); break;
        case 'R': fprintf(stream, "%0*d", snprintf(NULL, 0, "%d", launch->ranks), rank); break;
        case 'h': fputs(sh_name_of_this_host().text, stream); break;
        case 'g': fputc('0', stream); break;
        case 't': fprintf(stream, "%jd", (intmax_t)time(NULL)); break;
        default: fputc(*pattern, stream);
        }
    }
    fclose(stream);
    return text;
}

static bool has_sign(const char *pattern, const char *letters) {
    for (; (pattern = strchr(pattern, '%')); pattern += 2)
        if (strchr(letters, pattern[1])) return true;
    return false;
}

shoal_status sh_output_empty_shared_files(const sh_launch *launch) {
    for (const char *const *pattern = launch->output.files; pattern < launch->output.files + 2; pattern++) {
        if (!*pattern || has_sign(*pattern, "rRt")) continue;
        if (launch->is_remote && has_sign(*pattern, "h"))
            return sh_fail(SHOAL_INVALID, "on several hosts, a file's pattern that has %%h needs %%r too: %s",
                           *pattern);
        char *path = expand(launch, *pattern, 0);
        bool is_empty = truncate(path, 0) == 0 || errno == ENOENT || errno == EINVAL; /* the last is no regular file */
        shoal_status status = is_empty ? SHOAL_OK : sh_fail_system("cannot write %s", path);
        free(path);
        SH_TRY(status);
    }
    return SHOAL_OK;
}

static int create_with_folders(char *path, int flags) {
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666);
}

static shoal_status send_to_file(sh_output *output, stream *stream, const char *pattern) {
    char *path = expand(output->launch, pattern, stream->rank);
    int file = create_with_folders(path, has_sign(pattern, "rR") ? O_TRUNC : 0);
    shoal_status status = file < 0 ? sh_fail_system("cannot write %s", path) : SHOAL_OK;
    free(path);
    SH_TRY(status);
    *output->sinks_end = (sink){.descriptor = file, .is_file = true};
    *(output->launch->output.also_shows ? &stream->copy : &stream->sink) = output->sinks_end++;
    return SHOAL_OK;
}

shoal_status sh_output_connect(sh_output *output, int local_rank, int rank, int ends[2]) {
    const sh_output_options *options = &output->launch->output;
    stream *pair = &output->streams[2 * (size_t)local_rank];
    for (int i = 0; i < (options->merges_errors ? 1 : 2); i++) {
        pair[i].rank = rank;
        if (options->tag) pair[i].tag = expand(output->launch, options->tag, rank);
        if (options->files[i]) SH_TRY(send_to_file(output, &pair[i], options->files[i]));
    }
    SH_TRY(connect_stream(&pair[0], pair[0].sink->is_terminal, &ends[0]));
    ends[1] = ends[0];
    if (options->merges_errors) return SHOAL_OK;
    /* Standard error is unbuffered anyway, and only one rank can draw a progress bar on it. */
    shoal_status status = connect_stream(&pair[1], pair[1].sink->is_terminal && rank == 0, &ends[1]);
    if (status != SHOAL_OK) close(ends[0]);
    return status;
}

sh_output *sh_output_create(const sh_launch *launch, int local_ranks) {
    size_t stream_count = 2 * (size_t)local_ranks;
    sh_output *output = sh_allocate_zeroed(1, sizeof *output + stream_count * sizeof(stream));
    output->launch = launch;
    output->watches = sh_allocate_zeroed(SH_OTHER_WATCHES + stream_count + 2, sizeof(struct pollfd));
    output->sinks = sh_allocate_zeroed(2 + stream_count, sizeof(sink));
    output->sinks_end = output->sinks + 2;
    struct stat first = open_sink(&output->sinks[0], STDOUT_FILENO);
    struct stat second = open_sink(&output->sinks[1], STDERR_FILENO);
    output->error_sink = &output->sinks[first.st_dev != second.st_dev || first.st_ino != second.st_ino];
    output->stream_count = stream_count;
    for (size_t i = 0; i < stream_count; i++)
        output->streams[i] = (stream){.descriptor = -1, .sink = i % 2 ? output->error_sink : output->sinks};
    return output;
}
