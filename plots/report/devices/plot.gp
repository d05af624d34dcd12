y_title = 'ratio of times, with data resident'; y_unit = 'times'
reference = 1
load 'canvas.gp'
do for [p=1:panels] { load 'dots.gp' }
unset multiplot
