# Places panel p, with its title and key.
left = cell_width * ((place(p) - 1) % columns)
plot_left = left + (Ticks[p] > 0 ? TickWidth[p] * letter + 26 : 84)
plot_right = left + cell_width - 30
set lmargin at screen across(plot_left)
set rmargin at screen across(plot_right)
set tmargin at screen down(Top[p] + head(p))
set bmargin at screen down(Top[p] + head(p) + plot_height(p))
room = floor((cell_width - 20) / (letter * 1.12))
set label (strlen(Title[p]) > room ? Title[p][1:room - 1] . '…' : Title[p]) \
    at screen across(left + 12), down(Top[p] + 15) font bold(font) textcolor rgb ink
do for [c=First[p]:(LabelWidth[p] > 0 ? Last[p] : 0)] {
    key_x = left + 14 + key_width(p) * ((c - First[p]) % key_columns(p))
    key_y = down(Top[p] + 36 + 18 * ((c - First[p]) / key_columns(p)))
    if (joined && Ticks[p] == 0) {
        # The SVG terminal joins lines of one width and colour, and gives all the first one's dashes.
        set arrow from screen across(key_x), key_y to screen across(key_x + 28), key_y nohead \
            linecolor rgb colour(Backend[c]) linewidth 1.5 + 0.01 * (c % 2) dashtype dash(c)
    }
    set label '' at screen across(key_x + 14), key_y point pointtype marker(c) pointsize dot \
        linecolor rgb colour(Backend[c])
    set label Label[c] at screen across(key_x + 33), key_y textcolor rgb ink
}
bottom_title(text) = sprintf("set label %s at screen %f, %f center textcolor rgb faint", text, \
    across((plot_left + plot_right) / 2), down(Top[p] + head(p) + plot_height(p) + 38))
