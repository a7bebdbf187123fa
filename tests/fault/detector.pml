/* The disputes of src/core/deaths.c, for N ranks that are all in touch.
 *
 * Up to CUTS links are cut, each in one direction or both, and each may heal; with STAR all are at rank 0, two-way and
 * for good. A cut holds messages up, and either end may give the other up while it lasts. Up to DEATHS ranks die, at
 * any moment. A ping is answered over a link that works both ways. Checked:
 *   - only an end of a cut is expelled, and no more ranks than links were cut;
 *   - once nothing more can happen, living ranks in touch hold the same ranks failed, the dead among them;
 *   - where the cuts leave a majority whole, and nobody dies, a majority stays together. With STAGGERED the cuts come
 *     one after another, so that each may cost a rank, and this is not checked.
 *
 * Each of these breaks it: HEARSAY (a report is believed), NO_RELAY (it is dropped), NO_PING (the higher rank always
 * gives way). */
#ifndef N
#define N 3
#endif
#ifndef CUTS
#define CUTS 2
#endif
#ifndef DEATHS
#define DEATHS 0
#endif

#define BIT(rank) (1 << (rank))
#define COUNT(set) (((set) & 1) + ((set) >> 1 & 1) + ((set) >> 2 & 1) + ((set) >> 3 & 1))
#define ALL (BIT(N) - 1)
#define LINE(from, to) line[(from) * N + (to)]
#define IS_CUT(one, other) (deaf[one] & BIT(other) || deaf[other] & BIT(one))
#define LOST 0
#define RELAYED 1

chan line[N * N] = [2 * N] of { bit, byte, byte }; /* kind, subject, reach */
byte failed[N];  /* by rank: those that it has declared */
byte deaf[N];    /* by rank: those whose packets do not reach it now */
byte was_cut[N];
byte doomed, dead, expelled, links_cut;

/* What would be ignored is not sent, which keeps the search small. */
inline tell(to, told_kind, told_subject, told_reach) {
    if
    :: to != me && !((failed[me] | dead) & BIT(to)) && !(failed[to] & BIT(me)) &&
       !(told_kind == LOST && failed[to] & BIT(told_subject)) ->
        assert(nfull(LINE(me, to)));
        LINE(me, to)!told_kind, told_subject, told_reach
    :: else
    fi
}

inline empty_line(from) {
    do
    :: nempty(LINE(from, me)) -> LINE(from, me)?_, _, _
    :: empty(LINE(from, me)) -> break
    od
}

inline declare(peer) {
    if
    :: !(failed[me] & BIT(peer)) ->
        failed[me] = failed[me] | BIT(peer);
        empty_line(peer);
        for (each : 0 .. N - 1) { tell(each, LOST, peer, 0) }
    :: else
    fi
}

inline end_process() {
    dead = dead | BIT(me);
    for (each : 0 .. N - 1) { empty_line(each); own_reach[each] = 0; its_reach[each] = 0 }
    failed[me] = 0; disputes = 0; is_pinging = false
}

#ifdef NO_PING
#define GIVES_WAY(rival) (me > rival)
#else
#define GIVES_WAY(rival) (own_reach[rival] < its_reach[rival] || own_reach[rival] == its_reach[rival] && me > rival)
#endif

inline judge(rival) {
    if
    :: own_reach[rival] && its_reach[rival] && GIVES_WAY(rival) ->
        assert(was_cut[me] & BIT(rival));
        expelled = expelled | BIT(me);
        end_process()
    :: else
    fi
}

inline finish_pinging() {
    is_pinging = false;
    for (subject : 0 .. N - 1) {
        if
        :: disputes & BIT(subject) && !own_reach[subject] ->
            own_reach[subject] = N - COUNT(failed[me]);
            judge(subject);
            if
            :: own_reach[subject] -> for (each : 0 .. N - 1) { tell(each, LOST, subject, own_reach[subject]) }
            :: else
            fi
        :: else
        fi
    }
}

inline receive(from) {
    LINE(from, me)?kind, subject, reach;
    if
#if defined(HEARSAY)
    :: kind == LOST -> declare(subject)
#elif defined(NO_RELAY)
    :: kind == LOST
#else
    :: kind == LOST -> tell(subject, RELAYED, from, reach)
#endif
    :: kind == RELAYED ->
        declare(subject);
        is_pinging = is_pinging || !(disputes & BIT(subject));
        disputes = disputes | BIT(subject);
        its_reach[subject] = (its_reach[subject] -> its_reach[subject] : reach);
        judge(subject)
    fi
}

#define LIVES !(dead & BIT(me))
#define TIDY each = 0; kind = 0; subject = 0; reach = 0
#define IS_SILENT(peer) (peer < N && !(failed[me] & BIT(peer)) && (dead & BIT(peer) || IS_CUT(me, peer) || failed[peer] & BIT(me)))
#define DEALINGS_WITH(from)                                                                         \
    :: d_step { len(LINE(from, me)) > 0 && !(deaf[me] & BIT(from)) -> receive(from); TIDY }         \
    :: d_step { LIVES && IS_SILENT(from) -> declare(from); TIDY }

proctype rank(byte me) {
    byte disputes, own_reach[N], its_reach[N], each, subject, reach;
    bool is_pinging;
    bit kind;
end:
    do
    DEALINGS_WITH(0)
    DEALINGS_WITH(1)
    DEALINGS_WITH(2)
#if N > 3
    DEALINGS_WITH(3)
    :: d_step { is_pinging && !(IS_SILENT(0) || IS_SILENT(1) || IS_SILENT(2) || IS_SILENT(3)) -> finish_pinging(); TIDY }
#else
    :: d_step { is_pinging && !(IS_SILENT(0) || IS_SILENT(1) || IS_SILENT(2)) -> finish_pinging(); TIDY }
#endif
    :: d_step { LIVES && doomed & BIT(me) -> end_process(); TIDY }
    od
}

proctype link(byte from, to; bool is_two_way, heals) {
    d_step {
        deaf[to] = deaf[to] | BIT(from);
        deaf[from] = deaf[from] | (is_two_way -> BIT(to) : 0)
    }
    if
    :: heals -> deaf[to] = deaf[to] & ~BIT(from); deaf[from] = deaf[from] & ~BIT(to)
    :: else
    fi
}

inline plan_cut(sender, receiver) {
    was_cut[sender] = was_cut[sender] | BIT(receiver);
    was_cut[receiver] = was_cut[receiver] | BIT(sender);
    links_cut++;
#ifndef STAGGERED
    deaf[receiver] = deaf[receiver] | BIT(sender);
#endif
#ifdef STAR
    deaf[sender] = deaf[sender] | BIT(receiver)
#else
    if :: is_two_way = true :: is_two_way = false fi;
    if :: heals = true :: heals = false fi;
    run link(sender, receiver, is_two_way, heals)
#endif
}

init {
    byte one, other, together, spared;
    bool is_two_way, heals;
    atomic {
        for (one : 0 .. N - 1) {
            if
            :: COUNT(doomed) < DEATHS -> doomed = doomed | BIT(one)
            :: true
            fi;
            for (other : 0 .. one - 1) {
                if
#ifdef STAR
                :: links_cut < CUTS && other == 0 -> plan_cut(one, other)
                :: else
#else
                :: links_cut < CUTS -> plan_cut(one, other)
                :: links_cut < CUTS -> plan_cut(other, one)
                :: true
#endif
                fi
            }
            run rank(one)
        }
        is_two_way = false; heals = false
    }
    timeout -> d_step {
        for (one : 0 .. N - 1) {
            for (other : 0 .. N - 1) {
                assert(dead & BIT(one) || failed[one] & BIT(other) || failed[one] == failed[other] && !(dead & BIT(other)))
            }
            together = (dead & BIT(one) || N - COUNT(failed[one]) < together -> together : N - COUNT(failed[one]));
            /* Of three or four ranks, a majority is all but one. */
            spared = spared || COUNT(was_cut[one]) == links_cut
        }
        assert(links_cut >= COUNT(expelled));
#ifndef STAGGERED
        assert(2 * together > N || !spared || doomed)
#endif
    }
}
