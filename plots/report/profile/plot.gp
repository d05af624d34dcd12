stepped = 1
plot_height(p) = 280
x_title = "time over the best method's"; x_unit = 'times'
y_title = 'share of the cases'; y_unit = 'percent'
from_least = 1
load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
