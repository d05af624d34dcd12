# A row for each model: its time, and beside it its utilisation.
columns = 2
models = sum [p=1:panels] (Chart[p] eq 'time')
place(p) = p <= models ? 2 * p - 1 : 2 * (p - models)
load 'canvas.gp'
do for [p=1:panels] {
    y_unit = Chart[p] eq 'time' ? 'seconds' : 'percent'
    y_title = Chart[p] eq 'time' ? 'time, with data resident' : 'lanes doing useful work'
    load 'dots.gp'
}
unset multiplot
