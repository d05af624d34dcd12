joined = 0
x_title = 'time, with data resident'; x_unit = 'seconds'
y_title = 'error over its limit'; y_unit = 'power'
reference = 1; reference_title = 'the limit'
load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
