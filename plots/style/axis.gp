# Gives the axis `axis` ('x' or 'y') round ends and ticks in `unit`, to hold `lo` (or `low`, on a
# logarithmic axis) to `hi`, with at most `fit` labels.
eval 'unset logscale ' . axis
eval 'set ' . axis . 'tics ("" 1e300)'
eval 'unset m' . axis . 'tics'
if (is_log(unit)) {
    from = log10(low)
    to = log10(most(hi, low))
    pad = most(0.04 * (to - from), from_least ? 0 : (0.9 - (to - from)) / 2)
    from = from - pad
    to = to + pad
    stride = ceil((to - from) / fit)
    eval sprintf('set %srange [%g:%g]; set logscale %s', axis, 10**from, 10**to, axis)
    do for [decade=floor(from):ceil(to)] {
        do for [digit=1:(stride == 1 ? 9 : 1)] {
            v = digit * 10.0**decade
            named = digit == 1 ? decade % stride == 0 : (digit == 2 || digit == 5) && 3 * (to - from) <= fit
            eval sprintf('set %stics add (%s v %d)', axis, named ? 'tick_text(v, unit)' : '""', !named)
        }
    }
} else {
    from = least(lo, unit eq 'percent' ? 0 : lo)
    to = most(hi, unit eq 'percent' ? 1 : from + 1)
    step = 10.0**floor(log10((to - from) / fit))
    step = step * ((to - from) / step <= 2 * fit ? 2 : (to - from) / step <= 5 * fit ? 5 : 10)
    step = unit eq 'plain' && to - from >= 1 ? most(step, 1) : step
    pad = 0.03 * (to - from)
    eval sprintf('set %srange [%g:%g]', axis, from - pad, to + pad)
    do for [i=floor(from / step):ceil(to / step)] {
        v = i * step
        eval 'set ' . axis . 'tics add (tick_text(v, unit) v)'
    }
}
