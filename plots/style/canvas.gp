# Opens the output file, tall enough for all panels in rows of `columns`.
columns = columns < panels ? columns : panels
cell_width = width / columns
most(a, b) = a > b ? a : b
least(a, b) = a < b ? a : b
key_width(p) = LabelWidth[p] * letter + 52
key_columns(p) = most(1, floor((cell_width - 24) / key_width(p)))
head(p) = 34 + (LabelWidth[p] > 0 ? 18 * ceil((Last[p] - First[p] + 1.0) / key_columns(p)) : 0)
foot = 56

array Top[panels]
height = 0
do for [line=0:panels - 1] {
    tallest = 0
    do for [p=1:panels] {
        if ((place(p) - 1) / columns == line) {
            Top[p] = height
            tallest = most(tallest, head(p) + plot_height(p) + foot)
        }
    }
    height = height + tallest
}
across(pixels) = 1.0 * pixels / width
down(pixels) = 1 - 1.0 * pixels / height

set encoding utf8
set micro
if (format eq 'png') {
    set terminal pngcairo noenhanced size 1.5 * width, 1.5 * height font font . ',9' fontscale 1.5 linewidth 1.5 pointscale 1.5
    dot = 1.0
} else { if (format eq 'pdf') {
    set terminal pdfcairo noenhanced size width / 96.0, height / 96.0 font font . ',12'
    dot = 0.55
} else {
    set terminal svg noenhanced size width, height font font . ',12' background 'white'
    dot = 0.8
} }
set output name . '.' . format
set multiplot
unset key
set border 3 linecolor rgb faint
set tics nomirror out scale 0.5 textcolor rgb ink
