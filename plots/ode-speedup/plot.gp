columns = 2
x_title = 'tasks in the batch'
y_title = 'speed-up'; y_unit = 'times'
reference = 1; reference_title = 'gsl'
load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
