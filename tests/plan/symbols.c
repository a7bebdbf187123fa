/* Expressions, and runs of them. */
#include "plan/symbols.h"

#include "base/hash.h"
#include "base/memory.h"

#include <string.h>

expression expression_of_input(int member, int place) {
    uint64_t token = sh_hash_number((uint64_t)member, 1);
    return (expression){token, token, 1, place, place, .in_order = true, .left_fold = true};
}

expression expression_fold(expression left, expression right) {
    return (expression){.tree = sh_hash_number(left.tree, right.tree * 3),
                        .tokens = left.tokens + right.tokens,
                        .operands = left.operands + right.operands,
                        .first_place = left.first_place,
                        .last_place = right.last_place,
                        .in_order = left.in_order && right.in_order && left.last_place + 1 == right.first_place,
                        .left_fold = left.left_fold && right.operands == 1};
}

static size_t end_of(const extent *run) { return run->offset + run->bytes; }

static size_t first_ending_after(const symbols *memory, size_t offset) {
    size_t low = 0, high = memory->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (end_of(&memory->extents[middle]) <= offset) low = middle + 1;
        if (end_of(&memory->extents[middle]) > offset) high = middle;
    }
    return low;
}

static extent part_of(const extent *run, size_t offset, size_t end) {
    return (extent){offset, end - offset, run->lane + (offset - run->offset), run->value};
}

static bool continues(const extent *run, const extent *next) {
    return end_of(run) == next->offset && run->lane + run->bytes == next->lane && run->value.tree == next->value.tree;
}

void symbols_write(symbols *memory, extent written) {
    if (written.bytes == 0) return;
    memory->extents = sh_grow(memory->extents, &memory->capacity, memory->count + 2, sizeof(extent));
    extent *all = memory->extents, fresh[3];
    size_t first = first_ending_after(memory, written.offset), end = first, count = 0;
    while (end < memory->count && all[end].offset < end_of(&written)) end++;
    if (first < end && all[first].offset < written.offset)
        fresh[count++] = part_of(&all[first], all[first].offset, written.offset);
    if (count == 0 && first > 0 && continues(&all[first - 1], &written)) {
        all[first - 1].bytes += written.bytes;
    } else {
        fresh[count++] = written;
    }
    if (first < end && end_of(&all[end - 1]) > end_of(&written))
        fresh[count++] = part_of(&all[end - 1], end_of(&written), end_of(&all[end - 1]));
    memmove(all + first + count, all + end, (memory->count - end) * sizeof(extent));
    memcpy(all + first, fresh, count * sizeof(extent));
    memory->count += count - (end - first);
}

extent symbols_read(const symbols *memory, size_t offset, size_t bytes) {
    size_t index = first_ending_after(memory, offset);
    if (index == memory->count || memory->extents[index].offset > offset) return (extent){.offset = offset};
    return part_of(&memory->extents[index], offset, sh_min(offset + bytes, end_of(&memory->extents[index])));
}
