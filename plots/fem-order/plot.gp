columns = 2
plot_height(p) = 320
x_title = 'order'; x_unit = 'plain'
y_title = 'time for a cell'

# A strategy has the same marker and dash in every panel.
strategies = 'local-elem atomic global-nz shared-nz shared-elem'
strategy(c) = sum [i=1:words(strategies)] (word(strategies, i) eq Label[c]) * i
marker(c) = Markers[1 + strategy(c)]
dash(c) = strategy(c) == 0 ? 1 : 2 + strategy(c) % 4

load 'canvas.gp'
do for [p=1:panels] { load 'lines.gp' }
unset multiplot
