/* QR factorizations in nothing but matrix products and small Cholesky factorizations. */
#ifndef SB_SOLVERS_PINV_QR_H
#define SB_SOLVERS_PINV_QR_H

#include "solvers/pinv/probe.h"

/* The room for one factorization at a time, of at most dense->order columns. */
typedef struct sb_orthogonaliser {
    sb_dense *dense;
    sb_probes *probes;
    sb_buffer *w; /* Borrowed, with room for any matrix that it is given. */
    sb_buffer *r, *rough, *overlaps, *gram, *factor;
    size_t width; /* Of a block of columns. There are at most SB_THIN blocks. */
} sb_orthogonaliser;

sb_orthogonaliser sb_orthogonaliser_new(sb_dense *dense, sb_probes *probes, sb_buffer *w,
                                        size_t rows);

/* A = Q R + [0 W]. Q has the first `done` columns, R the first `done` rows, and W, which remains to
 * be factored, the other columns. The leading square of Y is the inverse of R's. */
typedef struct sb_qr {
    const sb_orthogonaliser *o;
    sb_view w, q, r, y;
    size_t done;
    size_t held; /* Q's columns from this one on are yet to be projected out of W, and into R. */
    size_t orthonormal; /* This many of its first are known to be so, to rounding. */
    bool careful;       /* Every block takes a second pass, whether or not it seems to need one. */
    unsigned passes;    /* The most that a block took. */
} sb_qr;

sb_qr sb_qr_begin(const sb_orthogonaliser *o, sb_view a, bool careful, sb_view q, sb_view y);

static inline sb_view sb_qr_remainder(const sb_qr *qr)
{
    return sb_columns(qr->w, qr->done, qr->w.cols - qr->done);
}

/* Factors the columns up to `end`, and holds the last block. If they show a singular value below
 * `cut`, it returns false, with `done` a whole block short of the block that showed it. */
bool sb_qr_extend(sb_qr *qr, size_t end, double cut);
/* Estimates the Frobenius norm that W will have, at far less cost than settling. */
double sb_qr_remainder_size(const sb_qr *qr);
/* Projects out the block that is held. Extending and the next two need that to have been done. */
void sb_qr_settle(sb_qr *qr);
/* Permutes the remainder's first columns, and R's above them: j gets what order[j] had. */
void sb_qr_reorder(sb_qr *qr, const sb_buffer *order, size_t count);
/* Projects Q out of the remainder once more. `spare` has room for R. */
void sb_qr_clean_remainder(sb_qr *qr, sb_buffer *spare);

/* So far Q's loss of orthogonality grows with the condition number. This mends Q and Y, until Y Q^T
 * is as good a pseudoinverse of the factored columns as rounding allows, times `slack`. It leaves R
 * out of date. False if the columns prove dependent. */
bool sb_qr_polish(sb_qr *qr, double slack);

/* All of these, for a matrix of full rank: q = a y, with y upper triangular. */
bool sb_orthogonalise(const sb_orthogonaliser *o, sb_view a, sb_view q, sb_view y);

/* Where Q's loss of orthogonality matters, by blocks of o->width columns. */
typedef struct sb_qr_survey {
    double excess;         /* The error that it causes, over what is allowed. */
    bool askew[SB_THIN];   /* The block needs another pass for its own sake. */
    size_t reach[SB_THIN]; /* This many of Q's first columns must be projected out of it again. */
} sb_qr_survey;

/* `slack` multiplies the error that is allowed. */
sb_qr_survey sb_qr_survey_of(const sb_qr *qr, double slack);

#endif
