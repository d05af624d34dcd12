x_title = 'systems in the batch'
y_title = 'time, with data resident'
plot_height(p) = 340
load 'canvas.gp'
do for [p=1:panels] {
    set arrow from first 1024, graph 0 to first 1024, graph 1 nohead dashtype 2 linecolor rgb faint
    set label "the paper's 1024 starts" at first 1024, graph 0.96 right offset -0.6, 0 textcolor rgb faint
    load 'lines.gp'
}
unset multiplot
