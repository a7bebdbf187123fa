/* The files of `shoal kmeans`, CSV and .npy, and the checkpoints of map-reduce-update. */
#include "fuzz/fuzz.h"
#include "imru/checkpoint.h"
#include "table.h"

enum { CHUNKS = 3 };

/* As a job does: each chunk is counted from a guessed start, and again where the one before ends elsewhere. */
static shoal_status count_rows(kmeans_table *table) {
    kmeans_chunk chunks[CHUNKS], whole = {.begin = KMEANS_NEXT_LINE};
    for (size_t at = 0; at < CHUNKS; at++) {
        chunks[at].begin = KMEANS_NEXT_LINE;
        SH_TRY(kmeans_csv_count(table, at, CHUNKS, &chunks[at]));
        if (at == 0 || chunks[at].begin == chunks[at - 1].end) continue;
        chunks[at].begin = chunks[at - 1].end;
        SH_TRY(kmeans_csv_count(table, at, CHUNKS, &chunks[at]));
    }
    SH_TRY(kmeans_csv_count(table, 0, 1, &whole));
    kmeans_csv_index(table, chunks, CHUNKS);
    fuzz_require(table->rows == whole.rows, "a file has as many rows in chunks as whole");
    return SHOAL_OK;
}

static shoal_status read_in_halves(const kmeans_table *table) {
    shoal_status status = SHOAL_OK;
    for (size_t half = 0; half < 2 && status == SHOAL_OK; half++) {
        size_t first = kmeans_cut(table->rows, half, 2);
        kmeans_rows rows = {NULL, kmeans_cut(table->rows, half + 1, 2) - first, table->width, table->single};
        rows.values = sh_allocate(rows.count * kmeans_row_bytes(&rows));
        status = kmeans_table_read(table, first, &rows);
        free(rows.values);
    }
    return status;
}

shoal_status fuzz_table(fuzz_input input) {
    kmeans_table table;
    shoal_status status = kmeans_table_open(&table, fuzz_file("input", input), (kmeans_dialect){0}, NULL);
    if (status == SHOAL_OK) status = kmeans_table_choose(&table, NULL);
    if (status == SHOAL_OK && !table.is_npy) status = count_rows(&table);
    if (status == SHOAL_OK) status = read_in_halves(&table);
    kmeans_table_close(&table);
    return status;
}

shoal_status fuzz_checkpoint(fuzz_input input) {
    sh_imru_identity identity = {.options = "mixer", .partitions = 12, .first_model = 0x876cd406afde455};
    sh_imru_buffer model = {0};
    shoal_status status = sh_imru_checkpoint_read(fuzz_file("input", input), &identity, &(uint64_t){0}, &model);
    fuzz_require(model.bytes <= input.bytes, "the model fits in the file");
    sh_imru_buffer_free(&model);
    return status;
}
