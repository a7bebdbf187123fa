/* A partition's rows in memory, and their labels. What a share remembers from round to round only saves work: a new one
 * gives the same labels and distances. */
#ifndef KMEANS_SHARE_H
#define KMEANS_SHARE_H

#include "nearest.h"

/* The centres of a round, and what all the shares of a worker need to know of them. */
typedef struct kmeans_guide {
    const kmeans_kernels *kernels;
    kmeans_centres centres;
    uint64_t version;   /* counts the moves */
    double *clearances; /* a row nearer than this to a centre is nearest to it */
    double *drifts;     /* for each centre, the farthest that any other has come in the last move */
} kmeans_guide;

void kmeans_guide_move(kmeans_guide *guide, const double *values, size_t count, size_t width);
void kmeans_guide_free(kmeans_guide *guide);

typedef struct kmeans_share {
    kmeans_rows rows;
    size_t first_row; /* in the whole table */
    uint32_t *labels;
    double *bounds;    /* on the distance to every other centre; while seeding, the squared distance to the label */
    uint64_t version;  /* of the guide that the bounds hold for, or zero */
    size_t candidates; /* how many of them the labels have seen, while seeding */
} kmeans_share;

/* With room for `shape.count` rows. NULL if there is no memory. */
kmeans_share *kmeans_share_create(kmeans_rows shape, size_t first_row);
void kmeans_share_free(kmeans_share *share);

/* Gets each block in order, with its labels and distances. */
typedef void kmeans_visitor(const kmeans_block *block, size_t first_row, void *context);

/* Labels the rows with the guide's centres. */
void kmeans_share_label(kmeans_share *share, const kmeans_guide *guide, kmeans_visitor *visit, void *context);

/* The same for a list of candidates that only ever grows, so that each is measured once. */
void kmeans_share_extend(kmeans_share *share, const kmeans_kernels *kernels, const double *candidates, size_t count,
                         kmeans_visitor *visit, void *context);

#endif
