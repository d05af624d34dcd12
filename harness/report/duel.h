/* Our time on one piece of work against the fastest rival's, with equal cores and error. */
#ifndef SB_REPORT_DUEL_H
#define SB_REPORT_DUEL_H

#include "report/rows.h"

/* A section of suites/headline.ini, which describes the members. */
typedef struct sb_duel_rules {
    char *name, *row;
    char *cases, *paper, *ours, *rivals, *time;
    double error; /* NaN to compare cases as they are. */
} sb_duel_rules;

typedef struct sb_entrant {
    sb_row row;    /* Its result is NULL if nobody on this side has a time. */
    double time_s; /* NaN likewise. */
    double error;  /* That of the time; NaN if errors are not measured. */
} sb_entrant;

typedef struct sb_duel {
    const sb_duel_rules *rules;
    sb_row first; /* One of our cases, right or not. */
    sb_entrant ours, fastest, paper;
    GArray *raced; /* The rivals' rows, right or not. */
} sb_duel;

/* An array of sb_duel_rules. */
sb_status sb_duel_rules_read(const char *path, GArray **rules, sb_error *err);

GArray *sb_duels_new(void);
/* Adds a duel for each piece of work that both sides entered. The rules must outlive them. */
void sb_duels_add(GArray *duels, const sb_duel_rules *rules, const sb_results *results);

/* The work, such as "wood, size 8192". */
char *sb_duel_name(const sb_duel *duel);

#endif
