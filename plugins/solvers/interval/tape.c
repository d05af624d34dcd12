#include "solvers/interval/tape.h"

enum { STEP_WORDS = 4, ARITY_SHIFT = 6, TARGET_SHIFT = 8 };
G_STATIC_ASSERT(SB_PLAN_KINDS < 1 << ARITY_SHIFT);

/* Two boxes to a group make a far slot fill a transaction, and halve the readings of the tape. */
enum { LARGEST_TEAM = SB_TAPE_GROUP / 2 };
/* A team doubles until this share of the accesses is near, or too many of its steps are idle. */
static const double enough_near = 0.9, least_busy = 0.5;

uint32_t sb_plan_form_team(sb_plan *plan, uint32_t near_values, double *near_share)
{
    sb_plan chosen = {0};
    uint32_t size = 0;
    *near_share = 0;
    for (uint32_t team = 1; team <= LARGEST_TEAM && *near_share < enough_near; team *= 2) {
        const sb_plan tried = sb_plan_in_rounds(plan, team);
        if (plan->count < least_busy * tried.count) {
            g_free(tried.steps);
            break;
        }
        sb_plan_replace(&chosen, tried);
        size = team;
        *near_share = sb_plan_assign_slots(&chosen, team, near_values / (SB_TAPE_GROUP / team));
    }
    sb_plan_replace(plan, chosen);
    return size;
}

sb_buffer *sb_upload_scalars(sb_job *job, const double *values, size_t count)
{
    if (job->spec->precision == SB_F64)
        return sb_job_constant(job, values, count * sizeof *values);
    g_autofree float *narrow = g_new(float, count + 1);
    for (size_t i = 0; i < count; i++)
        narrow[i] = (float)values[i];
    return sb_job_constant(job, narrow, count * sizeof *narrow);
}

static void encode(const sb_plan *plan, const sb_plan_step *step, GArray *constants,
                   uint32_t words[STEP_WORDS])
{
    const uint32_t arity = sb_plan_arity(step->kind);
    const uint32_t target = step->kind == SB_PLAN_OUTPUT ? (uint32_t)step->number : step->slot;
    words[0] = step->kind | arity << ARITY_SHIFT | target << TARGET_SHIFT;
    words[3] = (uint32_t)step->number;
    for (unsigned k = 0; k < arity; k++)
        words[1 + k] = plan->steps[step->operands[k]].slot;
    if (step->kind == SB_OP_CONST || sb_plan_has_factor(step->kind)) {
        words[3] = constants->len;
        g_array_append_val(constants, step->lo);
    }
    if (step->kind == SB_OP_CONST)
        g_array_append_val(constants, step->hi);
}

sb_plan_tape sb_plan_upload(sb_job *job, const sb_plan *plan)
{
    const size_t count = plan->count, size = STEP_WORDS * (count + 1);
    g_autofree uint32_t *tape = g_new0(uint32_t, size);
    g_autoptr(GArray) constants = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0; i < count; i++)
        encode(plan, &plan->steps[i], constants, tape + STEP_WORDS * i);
    tape[STEP_WORDS * count] = SB_PLAN_IDLE;
    g_array_append_val(constants, (double){0}); /* No buffer is empty. */
    sb_buffer *words = sb_job_constant(job, tape, size * sizeof *tape);
    return (sb_plan_tape){
        words, sb_upload_scalars(job, &g_array_index(constants, double, 0), constants->len)};
}
