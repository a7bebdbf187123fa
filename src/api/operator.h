/* A named operator is a declaration with a lane of its own. */
#ifndef SH_API_OPERATOR_H
#define SH_API_OPERATOR_H

#include "api/lane.h"

struct shoal_operator {
    sh_lane *lane;
    bool destroyed;
    sh_ask ask; /* all but the buffers and the count */
    shoal_operator_declaration declaration;
    sh_coding coding;
    sh_parting parting;
    sh_member *member;
    char name[];
};

/* After its lane. */
void sh_operator_free(shoal_operator *op);

#endif
