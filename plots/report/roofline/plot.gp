y_title = 'share of the roofline'; y_unit = 'share'
reference = 1
load 'canvas.gp'
do for [p=1:panels] { load 'dots.gp' }
unset multiplot
