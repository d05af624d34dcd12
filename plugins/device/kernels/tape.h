/* The interpreter of graphs that are too large to compile quickly. A step is four words: the
 * operation with its destination above bit 8, and three operands. Every lane and every work item
 * reads the same step, so nothing diverges. A comparison is held as 1 or 0. */

FUNCTION real tape_power(real base, i32 exponent)
{
    const u32 n = exponent < 0 ? 0u - (u32)exponent : (u32)exponent;
    u32 bit = 1;
    while (bit <= n / 2)
        bit *= 2;
    real power = n ? base : REAL(1);
    while (bit /= 2) {
        power = power * power;
        if (n & bit)
            power = power * base;
    }
    return exponent < 0 ? REAL(1) / power : power;
}

OUTLINED void tape_run(TAPE step, u32 count, const real *RESTRICT in, real *RESTRICT out,
                       real *RESTRICT slot)
{
#define TAPE_A slot[step[1]]
#define TAPE_B slot[step[2]]
    for (TAPE end = step + 4 * count; step != end; step += 4) {
        const u32 to = step[0] >> 8;
        real x;
        /* The cases are the values of sb_op, and then SB_STEP_OUTPUT. */
        /* clang-format off */
        switch (step[0] & 0xff) {
        case 0: x = in[step[1]]; break;
        case 1: x = from_bits(splat_bits(BY_PRECISION((u64)step[2] << 32 | step[1], step[1]))); break;
        case 2: x = TAPE_A + TAPE_B; break;
        case 3: x = TAPE_A - TAPE_B; break;
        case 4: x = TAPE_A * TAPE_B; break;
        case 5: x = TAPE_A / TAPE_B; break;
        case 6: x = r_pow(TAPE_A, TAPE_B); break;
        case 7: x = r_atan2(TAPE_A, TAPE_B); break;
        case 8: x = r_fmin(TAPE_A, TAPE_B); break;
        case 9: x = r_fmax(TAPE_A, TAPE_B); break;
        case 10: x = where(lt(TAPE_A, TAPE_B), REAL(1), REAL(0)); break;
        case 11: x = where(le(TAPE_A, TAPE_B), REAL(1), REAL(0)); break;
        case 12: x = where(eq(TAPE_A, TAPE_B), REAL(1), REAL(0)); break;
        case 13: x = r_gate(TAPE_A, TAPE_B); break;
        case 14: x = -TAPE_A; break;
        case 15: x = TAPE_A * TAPE_A; break;
        case 16: x = tape_power(TAPE_A, (i32)step[2]); break;
        case 17: x = r_sqrt(TAPE_A); break;
        case 18: x = r_exp(TAPE_A); break;
        case 19: x = r_expm1(TAPE_A); break;
        case 20: x = r_log(TAPE_A); break;
        case 21: x = r_sin(TAPE_A); break;
        case 22: x = r_cos(TAPE_A); break;
        case 23: x = r_tan(TAPE_A); break;
        case 24: x = r_atan(TAPE_A); break;
        case 25: x = r_tanh(TAPE_A); break;
        case 26: x = r_abs(TAPE_A); break;
        case 27: x = REAL(0); break;
        case 28: x = where(eq(TAPE_A, REAL(0)), slot[step[3]], TAPE_B); break;
        default: out[to] = step[1] == 0xffffffffu ? REAL(0) : TAPE_A; continue;
        }
        /* clang-format on */
        slot[to] = x;
    }
#undef TAPE_A
#undef TAPE_B
}
