y_title = 'error over its limit'; y_unit = 'power'
reference = 1
load 'canvas.gp'
do for [p=1:panels] { load 'dots.gp' }
unset multiplot
