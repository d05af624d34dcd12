columns = 2
y_title = 'lane utilisation'; y_unit = 'percent'
load 'canvas.gp'
do for [p=1:panels] { load 'dots.gp' }
unset multiplot
