columns = 2
plot_height(p) = 320
x_title = 'cells'
y_title = 'speed-up, f32 against f64'; y_unit = 'times'
reference = 1; reference_title = 'serial'
load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
