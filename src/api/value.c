/* Coded values: the one place that calls a user's codec. */
#include "api/value.h"

#include "base/memory.h"

static shoal_status check(const void *result, const char *function) {
    return result ? SHOAL_OK : sh_fail(SHOAL_APPLICATION, "the codec's %s function returned NULL", function);
}

static sh_value *create(sh_value value) {
    value.references = 1;
    return sh_duplicate(&value, sizeof value);
}

static shoal_status adopt(void *decoded, const char *function, sh_value **value) {
    SH_TRY(check(decoded, function));
    *value = create((sh_value){.decoded = decoded});
    return SHOAL_OK;
}

sh_value *sh_value_retain(sh_value *value) {
    if (value) value->references++;
    return value;
}

void sh_value_release(const sh_coding *coding, sh_value *value) {
    if (!value || --value->references > 0) return;
    if (value->decoded && !value->borrowed) coding->codec.free(value->decoded, coding->context);
    free(value->bytes);
    free(value);
}

shoal_status sh_value_expect(size_t size, sh_value **value) {
    void *bytes = malloc(sh_max(size, 1));
    if (!bytes) return sh_fail(SHOAL_NO_MEMORY, "there is no memory for a value of %zu bytes", size);
    *value = create((sh_value){.bytes = bytes, .size = size});
    return SHOAL_OK;
}

shoal_status sh_value_encode(const sh_coding *coding, sh_value *value) {
    if (!value->bytes) value->bytes = coding->codec.encode(value->decoded, &value->size, coding->context);
    return check(value->bytes, "encode");
}

static shoal_status decode(const sh_coding *coding, sh_value *value) {
    if (value->decoded || value->borrowed) return SHOAL_OK;
    value->decoded = coding->codec.decode(value->bytes, value->size, coding->context);
    return check(value->decoded, "decode");
}

shoal_status sh_value_combine(const sh_coding *coding, sh_value *left, sh_value *right, sh_value **combined) {
    SH_TRY(decode(coding, left));
    SH_TRY(decode(coding, right));
    return adopt(coding->codec.combine(left->decoded, right->decoded, coding->context), "combine", combined);
}

shoal_status sh_value_split(const sh_coding *coding, const void *whole, sh_value **pieces) {
    if (!coding->codec.split) {
        pieces[0] = create((sh_value){.decoded = (void *)whole, .borrowed = true});
        return SHOAL_OK;
    }
    for (size_t at = 0; at < coding->pieces; at++)
        SH_TRY(adopt(coding->codec.split(whole, at, coding->pieces, coding->context), "split", &pieces[at]));
    return SHOAL_OK;
}

/* The decoded value itself if nothing else has a claim on it; otherwise a copy, by way of its bytes. */
static shoal_status hand_over(const sh_coding *coding, sh_value *value, void **whole) {
    if (value->decoded && !value->borrowed && value->references == 1) {
        *whole = value->decoded;
        value->decoded = NULL;
        return SHOAL_OK;
    }
    SH_TRY(sh_value_encode(coding, value));
    *whole = coding->codec.decode(value->bytes, value->size, coding->context);
    return check(*whole, "decode");
}

shoal_status sh_value_join(const sh_coding *coding, sh_value *const *pieces, void **whole) {
    if (!coding->codec.join) return hand_over(coding, pieces[0], whole);
    for (size_t at = 0; at < coding->pieces; at++) SH_TRY(decode(coding, pieces[at]));
    const void **decoded = sh_allocate_zeroed(coding->pieces, sizeof *decoded);
    for (size_t at = 0; at < coding->pieces; at++) decoded[at] = pieces[at]->decoded;
    *whole = coding->codec.join(decoded, coding->pieces, coding->context);
    free(decoded);
    return check(*whole, "join");
}
