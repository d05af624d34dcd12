columns = 2
plot_height(p) = 280
x_title = 'relative error'; x_unit = 'power'
y_title = 'time, with data resident'
load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
