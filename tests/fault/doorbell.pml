/* Sleeping and waking, as in src/transport/shm/doorbell.h and `doze` in src/core/wait.c. Two threads of one rank sleep on
 * its doorbell, each for ITEMS pieces of work from a peer of its own. One peer rings the doorbell; the other first looks at
 * the host's count of sleepers, as a board's writer does.
 *
 * A peer's store stays in its buffer for any length of time, while its loads go ahead. The one assumption is doorbell.h's:
 * a thread that has armed the doorbell looks for so long that stores made before then have left their buffers. The peer
 * MORTAL may die between any two steps, and another rank then wakes all. Sleeps here are not timed, so a lost wake-up shows as a
 * thread that never ends.
 *
 * Each of these breaks it: HASTY (the assumption fails), NO_LAST_LOOK (none between arming and sleeping), TRUSTING
 * (after a death only armed bells are rung). With TIMED, as real sleeps are, even those only cause a delay. */
#ifndef MORTAL
#define MORTAL 0
#endif
#ifndef ITEMS
#define ITEMS 1
#endif

byte doorbell, sleepers;
byte work[2], buffered[2]; /* the peer's count, as memory has it and as the peer has */
bool asleep[2], mourned[2];

#define HAS_NEWS (work[me] > taken || mourned[me])

inline futex_wake_all() { d_step { asleep[0] = false; asleep[1] = false } }

active [2] proctype thread() {
    byte me = _pid, taken, armed, before;
    do
    :: taken == ITEMS || mourned[me] -> break
    :: d_step { work[me] > taken -> taken++ }
    :: d_step { taken < ITEMS && !HAS_NEWS -> sleepers++ }
        d_step { doorbell = doorbell | 1; armed = doorbell; before = buffered[me] }
#ifndef HASTY
        work[me] >= before;
#endif
        if
#ifndef NO_LAST_LOOK
        :: HAS_NEWS
#endif
        :: else ->
            asleep[me] = doorbell == armed;
            if
            :: !asleep[me]
#ifdef TIMED
            :: timeout && HAS_NEWS -> asleep[me] = false
#endif
            fi
        fi;
        d_step { sleepers--; armed = 0; before = 0 }
    od
}

active [2] proctype store_buffer() {
    byte me = _pid - 2;
end:
    do
    :: d_step { work[me] < buffered[me] -> work[me]++ }
    od
}

#define MAY_DIE if :: true :: me == MORTAL -> goto dies fi

active [2] proctype peer() {
    byte me = _pid - 4, seen;
    bool has_counted;
    do
    :: buffered[me] == ITEMS -> goto ends
    :: else ->
        atomic { buffered[me]++; MAY_DIE }
        if
        :: me == 1 && sleepers == 0
        :: else ->
            seen = doorbell;
            if
            :: seen & 1 ->
                /* A compare-and-swap empties the buffer. */
                atomic {
                    work[me] = buffered[me]; has_counted = doorbell == seen; doorbell = doorbell + has_counted; seen = 0;
                    MAY_DIE
                }
                if
                :: has_counted -> has_counted = false; futex_wake_all()
                :: else
                fi
            :: else -> seen = 0
            fi
        fi
    od;
dies: /* From here on it stands for the rank that sees it die: sh_roster_depart, then sh_bell_wake_all. */
    atomic { work[me] = buffered[me]; mourned[me] = true; has_counted = false }
    if
    :: sleepers == 0
    :: else ->
        seen = doorbell;
        doorbell = doorbell + (seen & 1 && doorbell == seen);
        if
#ifdef TRUSTING
        :: !(seen & 1)
#endif
        :: else -> futex_wake_all()
        fi
    fi;
ends:
    seen = 0
}
