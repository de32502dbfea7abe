/* From evidence to what should happen next. It is a pure function, so `shepherd verify` can work it out again. */
#pragma once

#include "repair/shepherd/results.h"

/* The weightiest kind that is present decides. */
typedef enum weight : uint8_t {
    WEIGHT_NONE,       /* review */
    WEIGHT_LATER,      /* blocked, once there is nothing left to wait for */
    WEIGHT_EXPECTED,   /* wait, though nothing is known to be at work on it */
    WEIGHT_UNFINISHED, /* wait */
    WEIGHT_NOW,        /* blocked, and waiting would only lose time */
    WEIGHT_FAILED,     /* repair */
} weight;

typedef struct finding {
    weight weight;
    algal_str reason; /* for programs, such as `check-failed:NAME` */
    const char *who;  /* who has to act */
    algal_str what;
} finding;

typedef struct verdict {
    algal_arena *arena;
    const algal_json *evidence;
    bool overdue; /* what was expected has had its time, and is not coming */
    check_results results;
    LIST(finding) findings;
    weight weight;
} verdict;

verdict verdict_of(algal_arena *arena, const algal_json *evidence, bool overdue);
const char *verdict_action(const verdict *judged);

/* ---- packet.c ---- */

constexpr size_t PACKET_MAX_BYTES = 250'000;
/* How many failed checks are looked into. */
constexpr size_t PACKET_MAX_DETAILED = 32;

/* `algal.shepherd-packet.v1`. */
const algal_json *packet_of(const verdict *judged);
/* `packet` with its verdict withdrawn, for when the evidence may be out of date. */
const algal_json *packet_suspended(algal_arena *arena, const algal_json *packet, const char *reason, algal_str what);
bool packet_says(const algal_json *packet, const char *action);
