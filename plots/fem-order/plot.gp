columns = 2
plot_height(p) = 320
x_title = 'order'; x_unit = 'plain'
y_title = 'time for a cell'
load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
