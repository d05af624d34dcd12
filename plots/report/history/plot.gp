# Here Tick has the date of each run, and a point's lo and hi are the levels before and at it.
array Runs[panels]
do for [p=1:panels] { Runs[p] = Ticks[p]; Ticks[p] = 0 }
columns = 2
plot_height(p) = 170
load 'canvas.gp'
do for [p=1:panels] {
    load 'panel.gp'
    axis = 'y'; unit = 'seconds'; fit = plot_height(p) / 26.0
    lo = Ymin[p]; low = Ylow[p]; hi = Ymax[p] * (Ymax[p] / Ylow[p])**0.2
    load 'axis.gp'
    set xrange [1 - 0.06 * Runs[p]:1.06 * Runs[p]]
    set xtics ('' 1)
    dates = least(Runs[p], (plot_right - plot_left) / 110 + 1)
    do for [i=0:dates - 1] {
        k = 1 + i * (Runs[p] - 1) / (dates - 1)
        set xtics add ('' k)
        set label Tick[TickBase[p] + k] at first k, graph 0 center offset 0, -1.1 textcolor rgb ink
    }
    eval bottom_title("'runs, in order'")
    set grid xtics ytics linetype 1 linecolor rgb rule
    top = hi * (hi / low)**0.02
    plot for [c=First[p]:Last[p]] data index c - 1 using 1:4 \
            with steps dashtype dash(c) linecolor rgb colour(Backend[c]), \
        for [c=First[p]:Last[p]] data index c - 1 using 1:($5 > 0 ? $2 : NaN) \
            with points pointtype marker(c) pointsize 0.7 * dot linecolor rgb colour(Backend[c]), \
        for [c=First[p]:Last[p]] data index c - 1 using 1:($5 > 0 ? NaN : top) \
            with points pointtype 2 pointsize 1.2 * dot linewidth 2 linecolor rgb colour(Backend[c]), \
        for [c=First[p]:Last[p]] data index c - 1 using 1:($3 != $4 ? $2 : NaN) \
            with points pointtype 6 pointsize 2.2 * dot linecolor rgb ink, \
        for [c=First[p]:Last[p]] data index c - 1 using 1:($3 != $4 ? $2 : NaN):(sprintf('%+.0f%%', 100 * ($4 / $3 - 1))) \
            with labels offset 0, 1 font bold(font) textcolor rgb ink
    unset label
}
unset multiplot
