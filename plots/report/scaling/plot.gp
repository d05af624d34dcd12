columns = 3
plot_height(p) = 170
y_title = 'time'
load 'canvas.gp'
do for [p=1:panels] {
    x_title = Chart[p]
    x_unit = Xmin[p] <= 0 || Xmax[p] < 8 * Xmin[p] ? 'plain' : Xmin[p] < 0.01 ? 'power' : 'count'
    load 'lines.gp'
}
unset multiplot
