/* exp in f64 on AVX-512, to 2 ulp. A call to libmvec costs as much again in spilled registers and
 * reloaded constants, and exp is most of the work in many models. A strict program keeps the
 * library's, whose error its maker states.
 *
 * With n a multiple of 1/16, exp(x) is 2^n exp(r) for a small r. One shuffle looks up the
 * fraction's power, and one instruction applies the rest, with the right overflow and underflow. */
#if LANES > 1 && SB_AVX512 && F64 && !STRICT
#define SB_OWN_EXP

FUNCTION real r_exp(real x)
{
    const real low_powers = {0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0,
                             0x1.2387a6e756238p+0, 0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0,
                             0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0};
    const real high_powers = {0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0,
                              0x1.9c49182a3f090p+0, 0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0,
                              0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};
    const scalar log2_e = 0x1.71547652b82fep+0, ln2_high = 0x1.62e42fefa39efp-1,
                 ln2_low = 0x1.abc9e3b39803fp-56;
    /* Adding this rounds to sixteenths, and leaves their number in the lowest bits. */
    const scalar rounder = 0x1.8p48;

    x = r_min(REAL(800), r_max(REAL(-800), x));
    const real rounded = x * log2_e + rounder, n = rounded - rounder;
    const real r = r_fma(n, splat(-ln2_low), r_fma(n, splat(-ln2_high), x)), r2 = r * r;
    const real high = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
    const real growth = r + r2 * ((0.5 + r * (1.0 / 6)) + r2 * high);
    const real power = __builtin_shuffle(low_powers, high_powers, to_bits(rounded));
    return SB_X86(scalef, 512_mask)(power + power * growth, n, n, SB_ALL, SB_CURRENT);
}

#endif
