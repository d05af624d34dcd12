x_title = 'condition number'; x_unit = 'power'
y_title = 'relative error'; y_unit = 'power'
plot_height(p) = 340
load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
