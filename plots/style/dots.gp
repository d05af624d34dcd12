# Draws panel p as a row for each category, with y along it.
load 'panel.gp'
axis = 'x'; unit = y_unit; fit = (plot_right - plot_left) / 62
lo = Ymin[p]; low = Ylow[p]; hi = Ymax[p]
if (reference == reference) {
    lo = least(lo, reference); low = least(low, reference); hi = most(hi, reference)
    set arrow from first reference, graph 0 to first reference, graph 1 nohead dashtype 2 linecolor rgb faint
}
load 'axis.gp'
eval bottom_title('y_title')
unset logscale y
set yrange [Ticks[p] + 0.6:0.4]
set ytics 1, 1 format '' scale 0
set grid xtics ytics linetype 1 linecolor rgb rule
set for [k=1:Ticks[p]] label Tick[TickBase[p] + k] at graph 0, first k right offset -0.8, 0 textcolor rgb ink

# Curves are set a little apart, so that equal values hide none of them.
row(k, c) = k + 0.5 * ((c - First[p] + 0.5) / (Last[p] - First[p] + 1) - 0.5)
y(v) = is_log(y_unit) && v <= 0 ? Ylow[p] : v
plot for [c=First[p]:Last[p]] data index c - 1 using (y($3)):(row($1, c)):(y($4) - y($3)):(0) \
        with vectors nohead linewidth 1.5 linecolor rgb colour(Backend[c]), \
    for [c=First[p]:Last[p]] data index c - 1 using (y($2)):(row($1, c)) \
        with points pointtype marker(c) pointsize dot linecolor rgb colour(Backend[c])
unset label
unset arrow
set ytics scale 0.5
