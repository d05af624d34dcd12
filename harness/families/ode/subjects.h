/* An event table in NONMEM's style: a row for each dose or observation, and a task for each ID. */
#ifndef SB_FAMILIES_ODE_SUBJECTS_H
#define SB_FAMILIES_ODE_SUBJECTS_H

#include "families/ode/ode.h"

typedef struct sb_ode_record {
    double time, amount, duration;
    double interval; /* Between a dose and each of its repeats. */
    int32_t repeats;
    int32_t state; /* From 0, or SB_ODE_OBSERVE. */
    uint32_t line, subject;
} sb_ode_record;

typedef struct sb_ode_subjects sb_ode_subjects;

/* Refuses what it would otherwise have to ignore, and gives a notice of columns that it does. */
sb_status sb_ode_subjects_read(const char *path, const sb_ode_model *model,
                               sb_ode_subjects **subjects, sb_error *err);
void sb_ode_subjects_free(sb_ode_subjects *subjects);

size_t sb_ode_subjects_count(const sb_ode_subjects *subjects);
double sb_ode_subjects_observations(const sb_ode_subjects *subjects);
/* Whether some record has a negative time. */
bool sb_ode_subjects_start_early(const sb_ode_subjects *subjects);

/* Subjects count from 0, in the order of their first rows. Records are in the file's order. */
const sb_ode_record *sb_ode_subject_records(const sb_ode_subjects *subjects, size_t subject,
                                            size_t *count);
const char *sb_ode_subject_id(const sb_ode_subjects *subjects, size_t subject);
/* A parameter with no column gets its nominal value, and a state with none is left alone. */
void sb_ode_subject_parameters(const sb_ode_subjects *subjects, size_t subject, double *p);
void sb_ode_subject_start(const sb_ode_subjects *subjects, size_t subject, double *y);
/* Puts the file, the subject's first line and its ID in front of the message. */
void sb_ode_subject_blame(const sb_ode_subjects *subjects, size_t subject, sb_error *err);

#endif
