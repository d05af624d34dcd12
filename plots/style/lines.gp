# Draws panel p as y against x. A point that is not trusted has a ring round it.
load 'panel.gp'
axis = 'x'; unit = x_unit; fit = (plot_right - plot_left) / 62
lo = Xmin[p]; low = Xlow[p]; hi = Xmax[p]
load 'axis.gp'
axis = 'y'; unit = y_unit; fit = plot_height(p) / 26.0
lo = Ymin[p]; low = Ylow[p]; hi = Ymax[p]
if (reference == reference) {
    lo = least(lo, reference); low = least(low, reference); hi = most(hi, reference)
    set arrow from graph 0, first reference to graph 1, first reference nohead dashtype 2 linecolor rgb faint
    set label reference_title at graph 0.99, first reference right offset 0, 0.6 textcolor rgb faint
    hi = is_log(unit) && hi == reference ? hi * (hi / low)**0.05 : hi
}
load 'axis.gp'
eval bottom_title('x_title')
set label y_title at screen across(left + 16), graph 0.5 center rotate by 90 textcolor rgb faint
set grid xtics ytics linetype 1 linecolor rgb rule

# A zero on a logarithmic axis is drawn at the least value above it.
x(v) = is_log(x_unit) && v <= 0 ? Xlow[p] : v
y(v) = is_log(y_unit) && v <= 0 ? Ylow[p] : v
if (stepped) {
    plot for [c=First[p]:Last[p]] data index c - 1 using (x($1)):(y($2)) \
            with steps linewidth 1.5 dashtype dash(c) linecolor rgb colour(Backend[c]), \
        for [c=First[p]:Last[p]] data index c - 1 using (x($1)):(y($2)) \
            with points pointtype marker(c) pointsize 0.8 * dot linecolor rgb colour(Backend[c])
} else {
    plot for [c=First[p]:Last[p]] data index c - 1 using (x($1)):(y($3)):(0):(y($4) - y($3)) \
            with vectors nohead linecolor rgb colour(Backend[c]), \
        for [c=First[p]:Last[p]] data index c - 1 using (x($1)):(joined ? y($2) : NaN) \
            with lines linewidth 1.5 dashtype dash(c) linecolor rgb colour(Backend[c]), \
        for [c=First[p]:Last[p]] data index c - 1 using (x($1)):(y($2)) \
            with points pointtype marker(c) pointsize dot linecolor rgb colour(Backend[c]), \
        for [c=First[p]:Last[p]] data index c - 1 using (x($1)):($5 > 0 ? NaN : y($2)) \
            with points pointtype 6 pointsize 2.2 * dot linecolor rgb ink
}
unset label
unset arrow
