/* Times derived datatypes: MPI_Pack, MPI_Unpack and, on two ranks, one way of a ping-pong. It is plain MPI, so it
 * builds against any library. Each figure is the best of several batches, in microseconds. */
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 16 << 20, BATCHES = 7, BATCH_BYTES = 4 << 20, MOST_REPEATS = 2000, BLOCKS = 8192 };

typedef struct sample {
    const char *name;
    MPI_Datatype type;
    int count;
} sample;

static sample vector(const char *name, int count, int length, int stride, MPI_Datatype element) {
    sample made = {.name = name, .count = 1};
    MPI_Type_vector(count, length, stride, element, &made.type);
    return made;
}

static sample indexed(const char *name, int longest) {
    static int lengths[BLOCKS], displacements[BLOCKS];
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0, at = 0; i < BLOCKS; at += lengths[i++]) {
        lengths[i] = 1 + (int)(nrand48(seed) % longest);
        displacements[i] = at += 1 + (int)(nrand48(seed) % 8);
    }
    sample made = {.name = name, .count = 1};
    MPI_Type_indexed(BLOCKS, lengths, displacements, MPI_DOUBLE, &made.type);
    return made;
}

static sample particles(const char *name, int count) {
    typedef struct particle {
        double position[3], unsent[3];
        int kind;
        double charge;
    } particle;
    MPI_Aint places[] = {offsetof(particle, position), offsetof(particle, kind), offsetof(particle, charge)};
    sample made = {.name = name, .count = count};
    MPI_Type_create_struct(3, (int[]){3, 1, 1}, places, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT, MPI_DOUBLE}, &made.type);
    return made;
}

/* The inside of one face of a cube of 98 doubles a side. */
static sample face(const char *name, int thin_dimension) {
    int sizes[] = {98, 98, 98}, lengths[] = {96, 96, 96}, starts[] = {1, 1, 1};
    lengths[thin_dimension] = 1;
    sample made = {.name = name, .count = 1};
    MPI_Type_create_subarray(3, sizes, lengths, starts, MPI_ORDER_C, MPI_DOUBLE, &made.type);
    return made;
}

static _Alignas(4096) char spread[BUFFER_BYTES], packed[BUFFER_BYTES];
static int rank;

static void pack(const sample *s) {
    MPI_Pack(spread, s->count, s->type, packed, BUFFER_BYTES, &(int){0}, MPI_COMM_WORLD);
}

static void unpack(const sample *s) {
    MPI_Unpack(packed, BUFFER_BYTES, &(int){0}, spread, s->count, s->type, MPI_COMM_WORLD);
}

static void ping_pong(const sample *s) {
    if (rank == 0) MPI_Send(spread, s->count, s->type, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(spread, s->count, s->type, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(spread, s->count, s->type, 0, 0, MPI_COMM_WORLD);
}

static double microseconds(void (*work)(const sample *), const sample *s, int bytes) {
    int repeats = bytes < BATCH_BYTES / MOST_REPEATS ? MOST_REPEATS : BATCH_BYTES / bytes + 1;
    double best = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int i = 0; i < repeats; i++) work(s);
        double each = (MPI_Wtime() - start) / repeats * 1e6;
        if (batch == 0 || each < best) best = each;
    }
    return best;
}

int main(int argc, char **argv) {
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != 2) {
        if (rank == 0) fprintf(stderr, "%s needs 2 ranks, not %d\n", argv[0], size);
        MPI_Finalize();
        return EXIT_FAILURE;
    }
    memset(spread, 1, sizeof spread);
    sample samples[] = {
        vector("vector:16x8B", 16, 1, 2, MPI_DOUBLE),
        vector("vector:16384x4B", 16384, 1, 3, MPI_INT),
        vector("vector:131072x8B", 131072, 1, 2, MPI_DOUBLE),
        vector("vector:4096x64B", 4096, 8, 16, MPI_DOUBLE),
        vector("vector:1024x256B", 1024, 32, 48, MPI_DOUBLE),
        vector("vector:256x4096B", 256, 512, 1024, MPI_DOUBLE),
        indexed("indexed:8B", 1),
        indexed("indexed:8-128B", 16),
        particles("struct:4", 4),
        particles("struct:8192", 8192),
        face("subarray:rows", 1),
        face("subarray:singles", 2),
    };
    if (rank == 0) printf("%-18s %8s %10s %10s %10s\n", "type", "bytes", "pack", "unpack", "one-way");
    for (sample *s = samples; s < samples + sizeof samples / sizeof *samples; s++) {
        int bytes;
        MPI_Type_commit(&s->type);
        MPI_Pack_size(s->count, s->type, MPI_COMM_WORLD, &bytes);
        double packing = microseconds(pack, s, bytes), unpacking = microseconds(unpack, s, bytes);
        double one_way = microseconds(ping_pong, s, bytes) / 2;
        if (rank == 0) printf("%-18s %8d %10.3f %10.3f %10.3f\n", s->name, bytes, packing, unpacking, one_way);
        MPI_Type_free(&s->type);
    }
    return MPI_Finalize();
}
