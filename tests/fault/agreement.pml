/* The agreement of src/fault/agreement.c, function by function, for N members and ROUNDS agreements in a row.
 *
 * Up to DEATHS members die, each at any moment. A survivor marks a dead member failed at any later moment, and loses
 * what it has not yet received from it, which also covers a death half way through sending. The same goes for each end
 * of up to CUTS links, by itself: until it gives up it may still hear the other end, as when the cut is one-way or heals.
 * Where a relay is left, either end may be expelled, as detector.pml shows that one is. Checked:
 *   - without cuts, all who decide decide alike, the dead included;
 *   - with them, two who decide differently had parted before;
 *   - a decision holds the flags of every member that it does not list, and lists only those that its taker has marked;
 *   - once nothing more can happen, every survivor has decided every round.
 *
 * Each of these breaks it: UNBOUND (a new coordinator ignores earlier proposals), SILENT (a member that has decided does
 * not tell a new coordinator), DEAF (nor answers a late report), ONE_PHASE (the coordinator decides as it proposes),
 * UNMATCHED (it proposes although the members list different failures), SECRETIVE (a member that has the decision from
 * another than its coordinator does not pass it on). */
#ifndef N
#define N 3
#endif
#ifndef ROUNDS
#define ROUNDS 2
#endif
#ifndef DEATHS
#define DEATHS (N - 1)
#endif
#ifndef CUTS
#define CUTS 0
#endif

#define ALL ((1 << N) - 1)
#define NOTHING 255
#define BIT(member) (1 << (member))
#define LINE(from, to) line[(from) * N + (to)]
#define REPORT 0
#define PROPOSE 1
#define ACCEPT 2
#define DECIDE 3

/* A value has a bit for each member whose flags it holds, and above those one for each that it lists as dead. */
chan line[N * N] = [2 * ROUNDS + N] of { byte, byte, bool, byte }; /* kind, number, is_proposal, value */
byte doomed, dead;
byte failed[N], cut[N]; /* by member */
#if CUTS
byte verdict[N * ROUNDS], failed_then[N * ROUNDS];
#else
byte verdict[ROUNDS];
#endif
byte finished; /* a bit for each member that has decided every round */

inline send_vote(to, sent_kind, sent_number, sent_is_proposal, sent_value) {
    if
    :: to != me && !((failed[me] | dead) & BIT(to)) && !(failed[to] & BIT(me)) ->
        assert(nfull(LINE(me, to)));
        LINE(me, to)!sent_kind, sent_number, sent_is_proposal, sent_value
    :: else
    fi
}

#define OF(member) [number * N + member]

inline check_decision() {
#if CUTS
    verdict OF(me) = decision;
    failed_then OF(me) = failed[me];
    for (each : 0 .. N - 1) {
        assert(verdict OF(each) == 0 || verdict OF(each) == decision || failed[me] & BIT(each) || failed_then OF(each) & BIT(me))
    }
#else
    assert(verdict[number] == 0 || verdict[number] == decision);
    verdict[number] = decision;
#endif
    assert(((decision | decision >> N) & ALL) == ALL && (decision >> N & ~failed[me]) == 0)
}

inline forget_round() {
    tally = 0; is_proposal = false; has_proposed = false; has_started = false;
    reported = 0; accepted = 0; reported_failures = NOTHING;
    for (each : 0 .. N - 1) { lists[each] = 0 }
}

inline decide(decided, sender) {
    decision = decided;
    check_decision();
#ifndef SECRETIVE
    reported = reported | BIT(coordinator);
#endif
    for (each : 0 .. N - 1) {
        if
        :: each != sender && reported & BIT(each) -> send_vote(each, DECIDE, number, true, decision)
        :: else
        fi
    }
    number++;
    forget_round();
    finished = finished | (number == ROUNDS -> BIT(me) : 0)
}

inline coordinate() {
    value = failed[me] | BIT(me); /* those who have answered */
    for (each : 0 .. N - 1) {
#ifdef UNMATCHED
        value = value | reported & BIT(each)
#else
        value = value | (is_proposal || lists[each] == failed[me] -> reported & BIT(each) : 0)
#endif
    }
    if
    :: !has_proposed && value == ALL ->
        is_proposal = true; has_proposed = true;
#ifdef ONE_PHASE
        accepted = ALL
#else
        for (each : 0 .. N - 1) { send_vote(each, PROPOSE, number, true, tally) }
#endif
    :: else
    fi;
    if
    :: has_proposed && (accepted | failed[me] | BIT(me)) == ALL -> decide(tally, N)
    :: else
    fi
}

inline choose_coordinator() {
    each = coordinator;
    do
    :: failed[me] & BIT(coordinator) -> coordinator++
    :: else -> break
    od;
#ifndef SILENT
    if
    :: coordinator != each && number > 0 -> send_vote(coordinator, DECIDE, number - 1, true, decision)
    :: else
    fi
#endif
}

inline take_steps() {
    choose_coordinator();
    if
    :: has_started && reported_failures != failed[me] ->
        reported_failures = failed[me];
#ifdef UNBOUND
        is_proposal = has_proposed;
#endif
        tally = (is_proposal -> tally : tally | BIT(me) | failed[me] << N);
        send_vote(coordinator, REPORT, number, is_proposal, tally)
    :: else
    fi;
    if
    :: has_started && coordinator == me -> coordinate()
    :: else
    fi;
    each = 0; kind = 0; its_number = 0; it_is_proposal = false; value = 0
}

inline receive(from) {
    LINE(from, me)?kind, its_number, it_is_proposal, value;
    assert(its_number <= number);
    if
    :: its_number == number && kind == DECIDE -> assert(has_started); decide(value, from)
    :: its_number == number && kind == PROPOSE ->
        tally = value; is_proposal = true;
        send_vote(from, ACCEPT, number, true, 0)
    :: its_number == number && kind == REPORT ->
        tally = (it_is_proposal -> value : (is_proposal -> tally : tally | value & ALL));
        lists[from] = value >> N;
        is_proposal = is_proposal || it_is_proposal;
        reported = reported | BIT(from)
    :: its_number == number && kind == ACCEPT -> accepted = accepted | BIT(from)
#ifndef DEAF
    :: its_number + 1 == number && kind == REPORT -> send_vote(from, DECIDE, its_number, true, decision)
#endif
    :: else
    fi;
    take_steps()
}

inline empty_line(from) {
    do
    :: nempty(LINE(from, me)) -> LINE(from, me)?_, _, _, _
    :: empty(LINE(from, me)) -> break
    od
}

#define DEALINGS_WITH(from)                                                                                 \
    :: d_step { len(LINE(from, me)) > 0 -> receive(from) }                                                     \
    :: d_step { (dead | cut[me]) & ~failed[me] & BIT(from) ->                                               \
                failed[me] = failed[me] | BIT(from); empty_line(from); take_steps() }

/* Some living member that both trust, and that trusts both, relays between this one and a living rival. */
#define PAIR(rival) (BIT(me) | BIT(rival))
#define RELAYS(relay, rival) (!((dead | failed[me] | failed[rival] | PAIR(rival)) & BIT(relay)) && !(failed[relay] & PAIR(rival)))
#define DISPUTES(rival) (failed[me] & ~dead & BIT(rival) && \
                         (RELAYS(0, rival) || RELAYS(1, rival) || RELAYS(2, rival) || RELAYS(N - 1, rival)))

proctype member(byte me) {
    byte number, tally, decision, reported, accepted, coordinator, lists[N], reported_failures = NOTHING;
    bool has_started, is_proposal, has_proposed;
    byte each, kind, its_number, value;
    bool it_is_proposal;
end:
    do
    :: d_step { !has_started && number < ROUNDS -> has_started = true; take_steps() }
    DEALINGS_WITH(0)
    DEALINGS_WITH(1)
    DEALINGS_WITH(2)
#if N > 3
    DEALINGS_WITH(3)
#endif
    :: atomic {
        doomed & BIT(me) || DISPUTES(0) || DISPUTES(1) || DISPUTES(2) || DISPUTES(N - 1) ->
        dead = dead | BIT(me);
        d_step {
            for (each : 0 .. N - 1) { empty_line(each) }
            forget_round();
            number = 0; decision = 0; failed[me] = 0; coordinator = 0
        }
        break
    }
    od
}

init {
    byte each, other, deaths, cuts;
    atomic {
        for (each : 0 .. N - 1) {
            if
            :: deaths < DEATHS -> deaths++; doomed = doomed | BIT(each)
            :: true
            fi;
            for (other : 0 .. each - 1) {
                if
                :: cuts < CUTS -> cuts++; cut[each] = cut[each] | BIT(other); cut[other] = cut[other] | BIT(each)
                :: true
                fi
            }
            run member(each)
        }
    }
    timeout -> assert((finished | dead) == ALL)
}
