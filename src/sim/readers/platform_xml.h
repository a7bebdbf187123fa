/* Reads SimGrid's platform files, versions 3 to 4.1, and the text of --cluster. */
#ifndef SH_SIM_READERS_PLATFORM_XML_H
#define SH_SIM_READERS_PLATFORM_XML_H

#include "sim/platform/platform.h"
#include "sim/readers/xml.h"

/* From the XML file at its origin, whose <config> goes into the model; or from the text of --cluster. */
shoal_status sh_platform_read(sh_platform *platform, sh_model *model);
shoal_status sh_platform_describe(sh_platform *platform, const char *description);

/* For the elements of a platform file. */
shoal_status sh_cluster_add(sh_platform *platform, sh_zone *parent, sh_tag *tag);
shoal_status sh_tag_processor(sh_tag *tag, sh_point *host);
shoal_status sh_tag_policy(sh_tag *tag, const char *name, sh_link_policy usual, sh_link_policy *policy);

#endif
