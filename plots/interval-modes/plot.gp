columns = 2
plot_height(p) = 320
y_title = 'time for a box'
load 'canvas.gp'
do for [p=1:panels] {
    x_title = Chart[p]
    load 'lines.gp'
}
unset multiplot
