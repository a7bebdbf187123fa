/* The agreement of src/fault/agreement.c, function by function, for N members and ROUNDS agreements in a row.
 *
 * Any members but one may die, each at any moment. A survivor buries a dead member at any later moment, and loses what
 * it has not yet heard from it, which also covers a death half way through sending. Checked:
 *   - all who decide decide alike, the dead included;
 *   - a decision holds the flags of every member that it does not list as dead, and lists no living one;
 *   - once nothing more can happen, every survivor has decided every round.
 *
 * Each of these breaks it: UNBOUND (a new chair ignores earlier proposals), SILENT (a member that has decided does not
 * tell a new chair), DEAF (nor answers a late report), ONE_PHASE (the chair decides as it proposes). */
#ifndef N
#define N 3
#endif
#ifndef ROUNDS
#define ROUNDS 2
#endif
#ifndef DEATHS
#define DEATHS (N - 1)
#endif

#define ALL ((1 << N) - 1)
#define NOBODY N
#define BIT(member) (1 << (member))
#define LINE(from, to) line[(from) * N + (to)]
#define REPORT 0
#define PROPOSE 1
#define ACCEPT 2
#define DECIDE 3

/* A value has a bit for each member whose flags it holds, and above those one for each that it lists as dead. */
chan line[N * N] = [2 * ROUNDS + 2] of { byte, byte, bool, byte }; /* kind, number, is_proposal, value */
byte doomed, dead;
byte verdict[ROUNDS];
byte finished; /* a bit for each member that has decided every round */

inline say(to, said_kind, said_number, said_is_proposal, said_value) {
    if
    :: to != me && !((buried | dead) & BIT(to)) ->
        assert(nfull(LINE(me, to)));
        LINE(me, to)!said_kind, said_number, said_is_proposal, said_value
    :: else
    fi
}

inline decide(decided) {
    decision = decided;
    assert(verdict[number] == 0 || verdict[number] == decision);
    assert(((decision | decision >> N) & ALL) == ALL && (decision >> N & ~dead) == 0);
    verdict[number] = decision;
    for (each : 0 .. N - 1) {
        if
        :: reported & BIT(each) -> say(each, DECIDE, number, true, decision)
        :: else
        fi
    }
    number++;
    tally = 0; is_proposal = false; has_proposed = false; has_started = false;
    reported = 0; accepted = 0; reported_to = NOBODY;
    finished = finished | (number == ROUNDS -> BIT(me) : 0)
}

inline preside() {
    if
    :: !has_proposed && (reported | buried | BIT(me)) == ALL ->
        tally = (is_proposal -> tally : tally | buried << N);
        is_proposal = true; has_proposed = true;
#ifdef ONE_PHASE
        accepted = ALL
#else
        for (each : 0 .. N - 1) { say(each, PROPOSE, number, true, tally) }
#endif
    :: else
    fi;
    if
    :: has_proposed && (accepted | buried | BIT(me)) == ALL -> decide(tally)
    :: else
    fi
}

inline follow_the_chair() {
    each = chair;
    do
    :: buried & BIT(chair) -> chair++
    :: else -> break
    od;
#ifndef SILENT
    if
    :: chair != each && number > 0 -> say(chair, DECIDE, number - 1, true, decision)
    :: else
    fi
#endif
}

inline take_steps() {
    follow_the_chair();
    if
    :: has_started && reported_to != chair ->
        reported_to = chair;
#ifdef UNBOUND
        is_proposal = false;
#endif
        tally = (is_proposal -> tally : tally | BIT(me) | buried << N);
        say(chair, REPORT, number, is_proposal, tally)
    :: else
    fi;
    if
    :: has_started && chair == me -> preside()
    :: else
    fi;
    each = 0; kind = 0; its_number = 0; it_is_proposal = false; value = 0
}

inline hear(from) {
    LINE(from, me)?kind, its_number, it_is_proposal, value;
    assert(its_number <= number);
    if
    :: its_number == number && kind == DECIDE -> assert(has_started); decide(value)
    :: its_number == number && kind == PROPOSE ->
        tally = value; is_proposal = true;
        say(from, ACCEPT, number, true, 0)
    :: its_number == number && kind == REPORT ->
        tally = (it_is_proposal -> value : (is_proposal -> tally : tally | value));
        is_proposal = is_proposal || it_is_proposal;
        reported = reported | BIT(from)
    :: its_number == number && kind == ACCEPT -> accepted = accepted | BIT(from)
#ifndef DEAF
    :: its_number + 1 == number && kind == REPORT -> say(from, DECIDE, its_number, true, decision)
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
    :: d_step { len(LINE(from, me)) > 0 -> hear(from) }                                                     \
    :: d_step { dead & ~buried & BIT(from) -> buried = buried | BIT(from); empty_line(from); take_steps() }

proctype member(byte me) {
    byte number, tally, decision, buried, reported, accepted, chair, reported_to = NOBODY;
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
        doomed & BIT(me) ->
        dead = dead | BIT(me);
        d_step {
            for (each : 0 .. N - 1) { empty_line(each) }
            number = 0; tally = 0; decision = 0; buried = 0; reported = 0; accepted = 0; chair = 0; reported_to = 0;
            has_started = false; is_proposal = false; has_proposed = false
        }
        break
    }
    od
}

init {
    byte each, deaths;
    atomic {
        for (each : 0 .. N - 1) {
            if
            :: deaths < DEATHS -> deaths++; doomed = doomed | BIT(each)
            :: true
            fi;
            run member(each)
        }
    }
    timeout -> assert((finished | dead) == ALL)
}
