/* Decimal numbers in text, read strictly and alike in every locale. Spaces and tabs may stand before a number. The
 * bounds are inclusive. A failure leaves the text and the value as they were, for the caller to word; errno is never
 * changed. A null text holds no number, so the result of getenv may be passed as it is.
 *
 * sh_scan_* read a number at the start of *text, and move *text past it. sh_parse_* want nothing but white space
 * after it. */
#ifndef SH_BASE_NUMBER_H
#define SH_BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

bool sh_scan_integer(const char **text, long least, long most, long *value);
bool sh_parse_integer(const char *text, long least, long most, long *value);

/* These take no sign. */
bool sh_scan_unsigned(const char **text, uint64_t least, uint64_t most, uint64_t *value);
bool sh_parse_unsigned(const char *text, uint64_t least, uint64_t most, uint64_t *value);

/* Correctly rounded. Infinities, NaNs and hexadecimal numbers are refused, whatever the bounds. */
bool sh_scan_real(const char **text, double least, double most, double *value);
bool sh_parse_real(const char *text, double least, double most, double *value);

/* What sh_parse_integer reads, or `otherwise`. */
long sh_integer_or(const char *text, long least, long most, long otherwise);

#endif
