y_title = 'time, with data resident'
load 'canvas.gp'
do for [p=1:panels] { load 'dots.gp' }
unset multiplot
