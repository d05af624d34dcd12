columns = 3
plot_height(p) = 170
x_title = 'size'
y_title = 'time'
load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
