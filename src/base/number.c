/* Reading decimal numbers. */
#include "base/number.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
static bool is_sign(char letter) { return letter == '-' || letter == '+'; }

static const char *skip_blanks(const char *text) {
    while (text && (*text == ' ' || *text == '\t')) text++;
    return text ? text : "";
}

static bool is_at_end(const char *text) {
    while (*text == ' ' || (*text >= '\t' && *text <= '\r')) text++;
    return !*text;
}

/* Returns what follows the digits, or null if there are none or they overflow. */
static const char *read_digits(const char *text, uint64_t *value) {
    if (!is_digit(*text)) return NULL;
    for (*value = 0; is_digit(*text); text++)
        if (__builtin_mul_overflow(*value, 10U, value) || __builtin_add_overflow(*value, *text - '0', value))
            return NULL;
    return text;
}

bool sh_scan_unsigned(const char **text, uint64_t least, uint64_t most, uint64_t *value) {
    uint64_t number;
    const char *end = read_digits(skip_blanks(*text), &number);
    if (!end || number < least || number > most) return false;
    *text = end;
    *value = number;
    return true;
}

bool sh_scan_integer(const char **text, long least, long most, long *value) {
    uint64_t magnitude;
    long number;
    const char *start = skip_blanks(*text), *end = read_digits(start + is_sign(*start), &magnitude);
    if (!end || __builtin_mul_overflow(magnitude, *start == '-' ? -1 : 1, &number)) return false;
    if (number < least || number > most) return false;
    *text = end;
    *value = number;
    return true;
}

/* The C locale is a constant of the C library, so asking for it allocates nothing and cannot fail. */
static const char *read_real(const char *text, double *value) {
    int callers_errno = errno;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end;
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    errno = callers_errno;
    return end;
}

bool sh_scan_real(const char **text, double least, double most, double *value) {
    const char *start = skip_blanks(*text), *digits = start + is_sign(*start);
    if (!is_digit(digits[*digits == '.']) || (*digits == '0' && (digits[1] == 'x' || digits[1] == 'X'))) return false;
    /* Traces and tables hold many whole numbers, for which strtod is slow. */
    uint64_t whole = 0;
    const char *end = read_digits(start, &whole);
    double number = (double)whole;
    if (!end || *end == '.' || *end == 'e' || *end == 'E') end = read_real(start, &number);
    if (!isfinite(number) || number < least || number > most) return false;
    *text = end;
    *value = number;
    return true;
}

bool sh_parse_unsigned(const char *text, uint64_t least, uint64_t most, uint64_t *value) {
    uint64_t number;
    if (!sh_scan_unsigned(&text, least, most, &number) || !is_at_end(text)) return false;
    *value = number;
    return true;
}

bool sh_parse_integer(const char *text, long least, long most, long *value) {
    long number;
    if (!sh_scan_integer(&text, least, most, &number) || !is_at_end(text)) return false;
    *value = number;
    return true;
}

bool sh_parse_real(const char *text, double least, double most, double *value) {
    double number;
    if (!sh_scan_real(&text, least, most, &number) || !is_at_end(text)) return false;
    *value = number;
    return true;
}

long sh_integer_or(const char *text, long least, long most, long otherwise) {
    sh_parse_integer(text, least, most, &otherwise);
    return otherwise;
}
