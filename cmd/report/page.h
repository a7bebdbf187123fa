/* The report's file: the sources in page/, with the data set into them. It is written as a draft, and
 * replaces no file but an earlier report, so that neither a failure nor a slip of the hand loses one. */
#ifndef SH_CMD_REPORT_PAGE_H
#define SH_CMD_REPORT_PAGE_H

#include "base/status.h"

#include <jansson.h>

/* Fails as sh_page_write would, as far as can be told beforehand. */
shoal_status sh_page_check(const char *path);

shoal_status sh_page_write(const char *path, const json_t *report);

#endif
