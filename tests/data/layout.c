/* Layouts and cursors, against type maps written out entry by entry as the MPI standard defines them. */
#include "data/layout.h"

#include "support/test.h"

enum { MOST_ENTRIES = 600, MOST_BLOCKS = 24 };

typedef struct entry {
    ptrdiff_t at;
    sh_element element;
} entry;

typedef struct model {
    const sh_layout *layout;
    entry entries[MOST_ENTRIES];
    size_t count;
    ptrdiff_t lower, upper;
    enum { UNBOUNDED, BY_DATA, BY_MARKS } bounded;
} model;

static const sh_layout *of(sh_element element) { return &sh_element_layouts[element]; }
static ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
static ptrdiff_t greater(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
static ptrdiff_t bytes_of(entry entry) { return (ptrdiff_t)sh_element_bytes(entry.element); }

static ptrdiff_t between(test_random *random, ptrdiff_t low, ptrdiff_t high) {
    return low + (ptrdiff_t)test_random_below(random, (size_t)(high - low + 1));
}

static void place(model *to, const model *item, ptrdiff_t origin, size_t length) {
    for (size_t i = 0; i < length; i++, origin += item->upper - item->lower) {
        for (size_t k = 0; k < item->count; k++)
            to->entries[to->count++] = (entry){origin + item->entries[k].at, item->entries[k].element};
        if (item->bounded == UNBOUNDED || item->bounded < to->bounded) continue;
        bool first = item->bounded > to->bounded;
        to->lower = first ? origin + item->lower : lesser(to->lower, origin + item->lower);
        to->upper = first ? origin + item->upper : greater(to->upper, origin + item->upper);
        to->bounded = item->bounded;
    }
}

static size_t draw_length(test_random *random, const model *to, const model *item, size_t copies) {
    size_t wanted = test_random_below(random, 8) ? 1 + test_random_below(random, 3) : test_random_below(random, 20);
    return sh_min(wanted, (MOST_ENTRIES - to->count) / sh_max(copies * item->count, 1));
}

static void draw(test_random *random, int depth, model *to);

static void draw_element(test_random *random, model *to) {
    static const struct {
        sh_element element, value;
        ptrdiff_t index_at, extent;
    } choices[] = {
        {SH_ELEMENT_INT8, SH_ELEMENT_INT8, 0, 1},         {SH_ELEMENT_INT16, SH_ELEMENT_INT16, 0, 2},
        {SH_ELEMENT_INT32, SH_ELEMENT_INT32, 0, 4},       {SH_ELEMENT_DOUBLE, SH_ELEMENT_DOUBLE, 0, 8},
        {SH_ELEMENT_INT16_INDEX, SH_ELEMENT_INT16, 4, 8}, {SH_ELEMENT_DOUBLE_INDEX, SH_ELEMENT_DOUBLE, 8, 16},
    };
    size_t choice = test_random_below(random, SH_COUNT_OF(choices));
    to->layout = of(choices[choice].element);
    to->entries[to->count++] = (entry){0, choices[choice].value};
    if (choices[choice].index_at) to->entries[to->count++] = (entry){choices[choice].index_at, SH_ELEMENT_INT32};
    to->upper = choices[choice].extent;
    to->bounded = BY_DATA;
}

static void draw_vector(test_random *random, model *to, const model *item) {
    size_t count = test_random_below(random, 14), length = draw_length(random, to, item, count);
    ptrdiff_t stride = (ptrdiff_t)length * item->layout->extent;
    if (test_random_below(random, 3)) stride = between(random, -1, 2) * stride + between(random, 0, 9);
    for (size_t i = 0; i < count; i++) place(to, item, (ptrdiff_t)i * stride, length);
    assert_int_equal(sh_layout_vector(count, length, stride, item->layout, &to->layout), SHOAL_OK);
}

static void draw_indexed(test_random *random, model *to, const model *item) {
    sh_layout_block blocks[MOST_BLOCKS];
    size_t count = test_random_below(random, MOST_BLOCKS), length = draw_length(random, to, item, count);
    bool regular = !test_random_below(random, 3);
    ptrdiff_t at = between(random, -20, 20);
    for (size_t i = 0; i < count; i++) {
        if (!regular) length = draw_length(random, to, item, 1);
        blocks[i] = (sh_layout_block){at, length, item->layout};
        place(to, item, at, length);
        at += (ptrdiff_t)length * item->layout->extent + (regular ? 4 : 8 * between(random, -1, 2));
    }
    assert_int_equal(sh_layout_indexed(count, blocks, &to->layout), SHOAL_OK);
}

static void draw_struct(test_random *random, int depth, model *to) {
    sh_layout_block blocks[3];
    ptrdiff_t at = 0, alignment = 1;
    for (size_t i = 0; i < SH_COUNT_OF(blocks); i++) {
        model item;
        draw(random, depth - 1, &item);
        blocks[i] = (sh_layout_block){at, draw_length(random, to, &item, 1), item.layout};
        place(to, &item, at, blocks[i].length);
        at += (ptrdiff_t)blocks[i].length * item.layout->extent + between(random, 0, 2);
    }
    for (size_t i = 0; i < to->count; i++) alignment = greater(alignment, bytes_of(to->entries[i]));
    while (to->bounded != BY_MARKS && (to->upper - to->lower) % alignment) to->upper++;
    assert_int_equal(sh_layout_struct(SH_COUNT_OF(blocks), blocks, &to->layout), SHOAL_OK);
    for (size_t i = 0; i < SH_COUNT_OF(blocks); i++) sh_layout_release(blocks[i].item);
}

static void draw_resized(test_random *random, model *to, const model *item) {
    place(to, item, 0, 1);
    to->lower = between(random, -8, 8);
    to->upper = to->lower + between(random, -1, 2) * item->layout->extent + between(random, 0, 2);
    to->bounded = BY_MARKS;
    assert_int_equal(sh_layout_resized(item->layout, to->lower, to->upper - to->lower, &to->layout), SHOAL_OK);
}

static void draw(test_random *random, int depth, model *to) {
    static void (*const wrappers[])(test_random *, model *, const model *) = {draw_vector, draw_indexed, draw_resized};
    *to = (model){0};
    size_t choice = test_random_below(random, SH_COUNT_OF(wrappers) + 1);
    if (depth == 0) {
        draw_element(random, to);
    } else if (choice == SH_COUNT_OF(wrappers)) {
        draw_struct(random, depth, to);
    } else {
        model item;
        draw(random, depth - 1, &item);
        wrappers[choice](random, to, &item);
        sh_layout_release(item.layout);
    }
}

static void check_description(const model *model) {
    ptrdiff_t bytes = 0, low = model->count ? PTRDIFF_MAX : 0, high = model->count ? PTRDIFF_MIN : 0;
    bool dense = true;
    for (const entry *entry = model->entries; entry < model->entries + model->count; entry++) {
        dense &= entry->at == model->entries[0].at + bytes;
        bytes += bytes_of(*entry);
        low = lesser(low, entry->at);
        high = greater(high, entry->at + bytes_of(*entry));
    }
    const sh_layout *layout = model->layout;
    assert_int_equal(layout->bytes, bytes);
    assert_int_equal(layout->elements, model->count);
    assert_int_equal(layout->lower, model->lower);
    assert_int_equal(layout->extent, model->upper - model->lower);
    assert_int_equal(layout->true_lower, low);
    assert_int_equal(layout->true_extent, high - low);
    assert_int_equal(layout->dense, dense);
}

/* The same elements, listed one by one and twice over, have the same hash; with one of them changed, another. */
static void check_signature(test_random *random, const model *model) {
    sh_layout_block blocks[2 * MOST_ENTRIES];
    for (size_t i = 0; i < 2 * model->count; i++)
        blocks[i] = (sh_layout_block){0, 1, of(model->entries[i % model->count].element)};
    const sh_layout *same, *other;
    assert_int_equal(sh_layout_struct(2 * model->count, blocks, &same), SHOAL_OK);
    blocks[test_random_below(random, model->count)].item = of(SH_ELEMENT_FLOAT);
    assert_int_equal(sh_layout_struct(model->count, blocks, &other), SHOAL_OK);
    assert_int_equal(same->signature.hash, model->layout->signature.hash);
    assert_int_not_equal(other->signature.hash, model->layout->signature.hash);
    sh_layout_release(same);
    sh_layout_release(other);
}

/* Memory just large enough for some items, and where each of their packed bytes lies in it. */
typedef struct buffer {
    sh_view view;
    char *memory;
    size_t span, *places;
    bool overlaps;
} buffer;

static buffer buffer_of(test_random *random, const model *model, size_t count) {
    const sh_layout *layout = model->layout;
    ptrdiff_t reach = (ptrdiff_t)(count - 1) * layout->extent, low = layout->true_lower + lesser(reach, 0);
    buffer made = {.span = (size_t)(layout->true_extent + labs(reach))};
    made.memory = calloc(made.span, 1);
    made.places = calloc(count * layout->bytes, sizeof *made.places);
    made.view = sh_view_of(sh_displace(made.memory, -low), count, layout);
    size_t *place = made.places;
    for (size_t i = 0; i < count * model->count; i++) {
        entry entry = model->entries[i % model->count];
        for (ptrdiff_t k = 0; k < bytes_of(entry); k++, place++) {
            *place = (size_t)((ptrdiff_t)(i / model->count) * layout->extent + entry.at + k - low);
            made.overlaps |= made.memory[*place];
            made.memory[*place] = (char)(1 + test_random_below(random, 255));
        }
    }
    return made;
}

static void check_copy(test_random *random, const buffer *to, const buffer *from) {
    size_t bytes = 1 + test_random_below(random, sh_min(to->view.bytes, from->view.bytes));
    size_t to_offset = test_random_below(random, to->view.bytes - bytes + 1);
    size_t from_offset = test_random_below(random, from->view.bytes - bytes + 1);
    char *expected = memcpy(malloc(to->span), to->memory, to->span);
    for (size_t i = 0; i < bytes; i++)
        expected[to->places[to_offset + i]] = from->memory[from->places[from_offset + i]];
    sh_view_copy(&to->view, to_offset, &from->view, from_offset, bytes);
    assert_int_equal(memcmp(to->memory, expected, to->span), 0);
    free(expected);
}

static void check_cursors(test_random *random, const model *drawn) {
    size_t count = 1 + test_random_below(random, drawn->count < 20 ? 200 : 4);
    const model run = {of(SH_ELEMENT_INT8), {{0, SH_ELEMENT_INT8}}, 1, 0, 1, BY_DATA};
    buffer buffers[] = {buffer_of(random, drawn, count), buffer_of(random, drawn, count),
                        buffer_of(random, &run, count * drawn->layout->bytes)};
    for (size_t turn = 0; turn < 9; turn++) {
        const buffer *to = &buffers[turn % 3], *from = &buffers[(turn + 2) % 3];
        if (!to->overlaps) check_copy(random, to, from);
    }
    for (size_t i = 0; i < SH_COUNT_OF(buffers); i++) {
        free(buffers[i].memory);
        free(buffers[i].places);
    }
}

static void random_layouts_match_their_type_maps(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 3000; seed++) {
        test_random random = test_random_seeded(seed * 2654435761U);
        model model;
        draw(&random, (int)(seed % 5), &model);
        check_description(&model);
        if (model.count) check_signature(&random, &model);
        if (model.count && model.layout->true_extent + labs(model.layout->extent) < 100000)
            check_cursors(&random, &model);
        sh_layout_release(model.layout);
    }
}

static void displacements_may_be_addresses(void **state) {
    (void)state;
    int values[] = {1, 2, 3}, packed[8] = {0};
    sh_layout_block blocks[] = {{(ptrdiff_t)&values[2], 1, of(SH_ELEMENT_INT32)},
                                {(ptrdiff_t)values, 1, of(SH_ELEMENT_INT32)}};
    for (size_t count = 1; count <= 2; count++) {
        const sh_layout *layout;
        assert_int_equal(sh_layout_struct(count, blocks, &layout), SHOAL_OK);
        sh_view view = sh_view_of(NULL, 1, layout);
        sh_view_read(&view, 0, packed, view.bytes);
        assert_memory_equal(packed, ((int[]){3, 1}), count * sizeof(int));
        sh_layout_release(layout);
    }
}

static void the_end_of_a_vast_layout_is_reached_at_once(void **state) {
    (void)state;
    const size_t count = (size_t)1 << 28;
    const sh_layout *row, *plane;
    assert_int_equal(sh_layout_vector(count, 1, 2, of(SH_ELEMENT_INT8), &row), SHOAL_OK);
    assert_int_equal(sh_layout_vector(count, 1, 3 * (ptrdiff_t)count, row, &plane), SHOAL_OK);
    char packed[4] = {0};
    sh_view view = sh_view_of(sh_displace("a-b-c", 5 - plane->extent), 1, plane);
    sh_view_read(&view, count * count - 3, packed, 3);
    assert_string_equal(packed, "abc");
    sh_layout_release(row);
    sh_layout_release(plane);
}

static void overflow_is_refused(void **state) {
    (void)state;
    const sh_layout *layout, *item = of(SH_ELEMENT_DOUBLE);
    assert_int_equal(sh_layout_vector((size_t)1 << 60, 1, 0, item, &layout), SHOAL_INVALID);
    assert_int_equal(sh_layout_vector(SIZE_MAX, SIZE_MAX, PTRDIFF_MIN, item, &layout), SHOAL_INVALID);
    assert_int_equal(sh_layout_vector(3, 1, PTRDIFF_MAX / 2, item, &layout), SHOAL_INVALID);
    assert_int_equal(sh_layout_resized(item, PTRDIFF_MAX, 1, &layout), SHOAL_INVALID);
    sh_layout_block blocks[] = {{PTRDIFF_MIN, 1, item}, {0, 1, item}};
    assert_int_equal(sh_layout_struct(2, blocks, &layout), SHOAL_INVALID);
    assert_contains(sh_error_text(), "would exceed");
}

static void nesting_works_up_to_its_limit(void **state) {
    (void)state;
    const sh_layout *layout = of(SH_ELEMENT_INT8), *outer;
    char memory[2 * SH_LAYOUT_MAX_NESTING + 1], packed[SH_LAYOUT_MAX_NESTING + 1];
    for (size_t i = 0; i < sizeof memory; i++) memory[i] = (char)(i / 2);
    for (int level = 0; level < SH_LAYOUT_MAX_NESTING; level++, layout = outer) {
        sh_layout_block blocks[] = {{0, 1, of(SH_ELEMENT_INT8)}, {2, 1, layout}};
        assert_int_equal(sh_layout_struct(2, blocks, &outer), SHOAL_OK);
        sh_layout_release(layout);
    }
    sh_view view = sh_view_of(memory, 1, layout);
    sh_view_read(&view, 0, packed, sizeof packed);
    for (size_t i = 0; i < sizeof packed; i++) assert_int_equal(packed[i], (char)i);
    assert_int_equal(sh_layout_resized(layout, 0, 1, &outer), SHOAL_INVALID);
    assert_contains(sh_error_text(), "more than 1024 deep");
    sh_layout_release(layout);
}

static void a_struct_says_what_it_is_made_of(void **state) {
    (void)state;
    static const uint8_t cases[][4] = {
        /* two members; the layout's element; the signature's */
        {SH_ELEMENT_FLOAT, SH_ELEMENT_FLOAT, SH_ELEMENT_FLOAT, SH_ELEMENT_FLOAT},
        {SH_ELEMENT_FLOAT, SH_ELEMENT_INT32, SH_ELEMENT_MIXED, SH_ELEMENT_MIXED},
        {SH_ELEMENT_BYTE, SH_ELEMENT_INT32, SH_ELEMENT_MIXED, SH_ELEMENT_BYTE},
        {SH_ELEMENT_BYTE, SH_ELEMENT_PACKED, SH_ELEMENT_MIXED, SH_ELEMENT_PACKED},
        {SH_ELEMENT_MIXED, SH_ELEMENT_INT8, SH_ELEMENT_INT8, SH_ELEMENT_INT8},
    };
    for (size_t i = 0; i < SH_COUNT_OF(cases); i++) {
        const sh_layout *layout;
        sh_layout_block blocks[] = {{0, 1, of(cases[i][0])}, {8, 2, of(cases[i][1])}};
        assert_int_equal(sh_layout_struct(2, blocks, &layout), SHOAL_OK);
        assert_int_equal(layout->element, cases[i][2]);
        assert_int_equal(layout->signature.element, cases[i][3]);
        sh_layout_release(layout);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_layouts_match_their_type_maps),
        cmocka_unit_test(displacements_may_be_addresses),
        cmocka_unit_test(the_end_of_a_vast_layout_is_reached_at_once),
        cmocka_unit_test(overflow_is_refused),
        cmocka_unit_test(nesting_works_up_to_its_limit),
        cmocka_unit_test(a_struct_says_what_it_is_made_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
