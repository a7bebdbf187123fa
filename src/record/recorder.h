/* Records what a rank does, for both APIs alike: see trace/event.h. It is the rank's tracer. */
#ifndef SH_RECORD_RECORDER_H
#define SH_RECORD_RECORDER_H

#include "progress/group.h"

/* Begins to record, if the settings ask for that. A disk that is full is no failure. */
shoal_status sh_recorder_open(sh_rank *rank);

/* The stream gets its end if the rank has finalized. */
void sh_recorder_close(sh_rank *rank);

/* The stream of an idle rank has an end, which is taken back if the rank goes on. */
void sh_recorder_set_idle(sh_rank *rank, bool is_idle);

/* The program will see `from`, which has a ticket, end by finishing `to`. */
void sh_record_hand_over(sh_request *from, sh_request *to);

#endif
