x_title = 'rows'
y_title = 'time, with data resident'
plot_height(p) = 340
load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
