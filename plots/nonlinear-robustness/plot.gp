# The published failures, by the problems' numbers in this list.
problems = 'generalized-rosenbrock powell-singular powell-badly-scaled wood helical-valley ' . \
    'watson-sciml chebyquad-sciml brown-almost-linear discrete-boundary-value ' . \
    'discrete-integral-equation-sciml trigonometric variably-dimensioned broyden-tridiagonal ' . \
    'broyden-banded hammarling-2x2 hammarling-3x3 dennis-schnabel sample-18 sample-19 ' . \
    'scalar-cubic freudenstein-roth boggs chandrasekhar-sciml '
number(problem) = sum [i=1:words(problems)] i * (word(problems, i) eq problem)
fails(m) = m eq 'newton-backtracking' ? ' 21 ' : \
    m eq 'trust-region' ? ' 3 15 16 21 ' : \
    m eq 'levenberg-marquardt' ? ' 11 21 ' : \
    m eq 'broyden' ? ' 1 5 11 ' : \
    m eq 'klement' ? ' 1 2 4 5 11 22 ' : \
    m eq 'dfsane' ? ' 1 2 3 5 6 11 21 ' : \
    m eq 'halley' ? ' 1 5 15 16 18 ' : \
    m eq 'hybrj' ? ' 1 11 15 16 21 ' : \
    m eq 'lmder' ? ' 1 8 11 15 16 21 ' : ''

# The panels stand side by side, and share the problems' names.
columns = panels
plot_height(p) = 18 * Ticks[p] + 160
do for [p=1:panels] { LabelWidth[p] = 0 }
load 'canvas.gp'
names = TickWidth[1] * letter + 20
step = (width - names) / panels
unset border
unset tics
do for [p=1:panels] {
    set lmargin at screen across(names + step * (p - 1))
    set rmargin at screen across(names + step * p - 16)
    set tmargin at screen down(170)
    set bmargin at screen down(height - 62)
    set xrange [First[p] - 0.5:Last[p] + 0.5]
    set yrange [Ticks[p] + 0.5:0.5]
    set label (Title[p] eq '1' ? 'the standard start' : Title[p] . ' times the start') \
        at graph 0.5, screen down(15) center font bold(font) textcolor rgb ink
    set for [k=1:Ticks[p]:2] object rectangle from graph 0, first k - 0.5 to graph 1, first k + 0.5 \
        fillcolor rgb '#f1f1f1' fillstyle solid noborder back
    if (p == 1) {
        set for [k=1:Ticks[p]] label Tick[TickBase[p] + k] at graph 0, first k right offset -0.5, 0 textcolor rgb ink
        set label 'solved' at graph 0, screen down(height - 48) right offset -0.5, 0 textcolor rgb faint
    }
    do for [k=1:(p == 1 ? 3 : 0)] {
        set label word("'verified root' 'failure that the method reported' 'published failure'", k) \
            at screen across(names + word('0 140 410', k)), down(height - 16) textcolor rgb ink offset 1.2, 0 \
            point pointtype int(word('7 2 6', k)) pointsize word('1 0.8 1.9', k) * dot linecolor rgb (k == 1 ? colour('openmp') : 0x222222)
    }
    do for [c=First[p]:Last[p]] {
        set label Label[c] at first c, screen down(164) left rotate by 90 textcolor rgb ink
        set label sprintf('%d', Trusted[c]) at first c, screen down(height - 48) center textcolor rgb faint
    }
    published(c, k) = Title[p] eq '1' && \
        strstrt(fails(Label[c]), sprintf(' %d ', int(number(Tick[TickBase[p] + int(k)])))) > 0
    plot for [c=First[p]:Last[p]] data index c - 1 using (c):($2 > 0 ? $1 : NaN) \
            with points pointtype 7 pointsize dot linecolor rgb colour(Backend[c]), \
        for [c=First[p]:Last[p]] data index c - 1 using (c):($2 > 0 ? NaN : $1) \
            with points pointtype 2 pointsize 0.8 * dot linecolor rgb ink, \
        for [c=First[p]:Last[p]] data index c - 1 using (c):(published(c, $1) ? $1 : NaN) \
            with points pointtype 6 pointsize 1.9 * dot linecolor rgb ink
    unset label
    unset object
}
unset multiplot
