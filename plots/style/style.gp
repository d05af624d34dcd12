# The look of every picture. A figure's script changes these settings, loads canvas.gp once, and
# then, for each panel p, loads lines.gp or dots.gp.
#
# NAME.labels.gp gives, for panel p of `panels`: Chart (its section in figure.ini), Title, its curves
# First to Last, its categories Tick[TickBase[p] + 1 to Ticks[p]], and the ranges Xmin, Xlow (the
# least value above 0), Xmax, Ymin, Ylow and Ymax. For curve c it gives Label, Backend, Peer, Variant
# (which counts the curves of one backend from 0) and Trusted (how many of its points are right).
# Block c - 1 of NAME.dat has the curve's points.

if (!exists('format')) { format = 'svg' }
data = name . '.dat'

# Sizes are in pixels.
width = 960
columns = 1
place(p) = p    # Panels fill the rows from the left, in this order.
font = 'sans-serif'
bold(name) = name . (format eq 'svg' ? ' Bold' : ':Bold')
letter = 7.2
plot_height(p) = Ticks[p] > 0 ? Ticks[p] * (Last[p] - First[p] > 3 ? 26 : 18) + 8 : 250
ink = '#222222'
faint = '#666666'
rule = '#e2e2e2'

# One colour for each backend, from the colour-blind-safe sets of Okabe and Ito and of Paul Tol.
array Spare[5] = [0x000000, 0x997700, 0x6699cc, 0x888888, 0xee3377]
colour(b) = b eq 'openmp' ? 0x0072b2 : b eq 'cuda' ? 0x009e73 : b eq 'hip' ? 0xd55e00 : \
    b eq 'opencl' ? 0xe69f00 : b eq 'minpack' ? 0xcc79a7 : b eq 'gsl' || b eq 'hypre' ? 0x882255 : \
    b eq 'serial' ? 0x555555 : b eq 'opencv' || b eq 'jax' ? 0xaa4499 : \
    b eq 'lapack' || b eq 'heyoka' ? 0x332288 : b eq 'cusolver' || b eq 'cgal' ? 0x999933 : \
    b eq 'mpfi' ? 0xcc6677 : b eq 'sundials' ? 0x117733 : b eq 'odeint' ? 0x44aa99 : \
    b eq 'eigen' ? 0x56b4e9 : Spare[1 + hash(b) % |Spare|]
hash(b) = sum [i=1:strlen(b)] i * strstrt('abcdefghijklmnopqrstuvwxyz0123456789', b[i:i])

# Peers have hollow markers, and no other backend has. Curves of one backend differ in marker and
# dash, and backends start at different markers.
array Markers[9] = [7, 5, 9, 13, 11, 15, 2, 1, 3]
array Hollow[6] = [10, 6, 4, 8, 12, 14]
first_marker(b) = b eq 'openmp' ? 0 : b eq 'opencl' ? 1 : b eq 'cuda' ? 2 : b eq 'hip' ? 3 : \
    4 + hash(b) % 2
marker(c) = Peer[c] ? Hollow[1 + (hash(Backend[c]) + Variant[c]) % |Hollow|] : \
    Markers[1 + (first_marker(Backend[c]) + Variant[c]) % |Markers|]
dash(c) = 1 + Variant[c] % 5

# An axis has a title and a unit. seconds, times, count, share and power are logarithmic; percent and plain
# are not. `reference`, unless it is NaN, draws a line at that y.
x_title = ''; x_unit = 'count'
y_title = ''; y_unit = 'seconds'
reference = NaN; reference_title = ''
from_least = 0 # A logarithmic axis starts at its least value, however short its range.
joined = 1     # Lines join a curve's points,
stepped = 0    # as a staircase if this is set.
is_log(unit) = unit ne 'percent' && unit ne 'plain'
trimmed(text) = text[strlen(text):*] eq ' ' ? text[1:strlen(text) - 1] : text
tick_text(v, unit) = \
    unit eq 'seconds' ? (v < 0.999 ? gprintf('%.0s %cs', v * 1.0001) : sprintf('%g s', v)) : \
    unit eq 'times' ? sprintf('%g×', v) : \
    unit eq 'count' && v >= 1 ? trimmed(gprintf('%.0s%c', v * 1.0001)) : \
    unit eq 'power' && v != 1 ? gprintf('%.0te%T', v * 1.0001) : \
    unit eq 'percent' || unit eq 'share' ? sprintf('%g%%%%', 100 * v) : sprintf('%g', v)
