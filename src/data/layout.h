/* A layout says where the bytes of one item lie, relative to an origin, and how far apart items are: an MPI datatype
 * without its name and history. It never changes once made, so any thread may use it. Its memory grows with the
 * description that it was made from, never with a count in that description. */
#ifndef SH_DATA_LAYOUT_H
#define SH_DATA_LAYOUT_H

#include "base/status.h"
#include "data/element.h"
#include "data/view.h"

#include <stdatomic.h>

/* How many constructors may be stacked on one element. It bounds every recursion over a layout. */
enum { SH_LAYOUT_MAX_NESTING = 1024 };

/* A stretch of a layout's packed bytes. Like a view, it is one run, or as many items of `layout` as it has room for. */
typedef struct sh_part {
    ptrdiff_t displacement;
    size_t end; /* the packed bytes of this part and those before it */
    const sh_layout *layout;
} sh_part;

struct sh_layout {
    size_t bytes;         /* packed */
    ptrdiff_t true_lower; /* of the first byte that holds data */
    bool contiguous;      /* any number of items is one run from `true_lower` */
    bool dense;           /* one item is */
    uint8_t element;      /* the sh_element that it is all made of, for sh_reducer_find; or SH_ELEMENT_MIXED */
    uint8_t alignment;
    sh_signature signature;
    ptrdiff_t lower, extent; /* the extent may be negative */
    ptrdiff_t true_extent;
    size_t elements; /* a value with its index counts as two */

    /* The rest is for data/ alone. */
    bool lower_marked, upper_marked; /* the bound was set by hand, and data does not move it */
    uint16_t nesting;
    _Atomic size_t references; /* zero in a predefined layout */
    uint64_t sequence_hash;    /* the signature's hash at full width */
    const sh_part *parts;      /* none is empty; all are laid down `rounds` times, `stride` apart */
    size_t part_count, rounds;
    ptrdiff_t stride;
};

/* One of each element as C lays it out, so with padding in some value-index pairs. That of SH_ELEMENT_MIXED is empty.
 */
extern const sh_layout sh_element_layouts[SH_ELEMENT_KINDS];

/* Empty layouts that set a bound of the structure which they are put in: MPI_LB and MPI_UB. */
extern const sh_layout sh_lower_mark_layout, sh_upper_mark_layout;

/* `length` items, one extent after another. */
typedef struct sh_layout_block {
    ptrdiff_t displacement; /* in bytes */
    size_t length;
    const sh_layout *item;
} sh_layout_block;

/* The constructors give one reference, and take what they need of their arguments. They fail with SHOAL_INVALID where
 * a size or a bound overflows or the nesting is too deep, and with SHOAL_NO_MEMORY. */
shoal_status sh_layout_vector(size_t count, size_t length, ptrdiff_t stride_bytes, const sh_layout *item,
                              const sh_layout **made);
shoal_status sh_layout_indexed(size_t count, const sh_layout_block *blocks, const sh_layout **made);
/* Like sh_layout_indexed, but pads the extent as C pads a struct. */
shoal_status sh_layout_struct(size_t count, const sh_layout_block *blocks, const sh_layout **made);
shoal_status sh_layout_resized(const sh_layout *item, ptrdiff_t lower, ptrdiff_t extent, const sh_layout **made);

/* Both accept null and predefined layouts. */
const sh_layout *sh_layout_retain(const sh_layout *layout);
void sh_layout_release(const sh_layout *layout);

/* Adds as numbers, since `base` may be null (MPI_BOTTOM) and `displacement` an address. */
SH_INLINE char *sh_displace(const void *base, ptrdiff_t displacement) {
    return (char *)((uintptr_t)base + (uintptr_t)displacement);
}

/* `count` items at `base`. The caller has checked that their bytes fit a size_t. The view takes no reference. */
SH_INLINE sh_view sh_view_of(const void *base, size_t count, const sh_layout *layout) {
    size_t bytes = count * layout->bytes;
    if (SH_LIKELY(layout->contiguous) || (layout->dense && count == 1) || bytes == 0)
        return (sh_view){sh_displace(base, layout->true_lower), NULL, bytes};
    return (sh_view){(char *)base, layout, bytes};
}

#endif
