#include "formats/vtu.h"

enum {
    VTK_TRIANGLE = 5,
    VTK_TETRA = 10,
    VTK_QUADRATIC_TRIANGLE = 22,
    VTK_QUADRATIC_TETRA = 24,
    VTK_LAGRANGE_TRIANGLE = 69
};

void sb_vtu_lattice(int dimension, int order, int (*lattice)[4])
{
    static const int edges[6][2] = {{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}};
    /* Corners, then edges. The inside of a triangle is a triangle again, three orders lower. */
    for (int inset = 0; order >= 0; inset++, order -= 3) {
        const int base[4] = {inset, inset, inset, 0};
        for (int corner = 0; corner <= (order == 0 ? 0 : dimension); corner++, lattice++) {
            memcpy(*lattice, base, sizeof base);
            (*lattice)[corner] += order;
        }
        for (int edge = 0; edge < (dimension == 2 ? 3 : 6); edge++) {
            for (int k = 1; k < order; k++, lattice++) {
                memcpy(*lattice, base, sizeof base);
                (*lattice)[edges[edge][0]] += order - k;
                (*lattice)[edges[edge][1]] += k;
            }
        }
    }
}

static int cell_type(const sb_vtu *grid)
{
    if (grid->dimension == 3)
        return grid->order == 1 ? VTK_TETRA : VTK_QUADRATIC_TETRA;
    if (grid->order > 2)
        return VTK_LAGRANGE_TRIANGLE;
    return grid->order == 1 ? VTK_TRIANGLE : VTK_QUADRATIC_TRIANGLE;
}

static void open_array(FILE *out, const char *type, const char *name, int components)
{
    fprintf(out, "<DataArray type=\"%s\" Name=\"%s\" NumberOfComponents=\"%d\" format=\"ascii\">\n",
            type, name, components);
}

static void write_field(FILE *out, const sb_array *field)
{
    g_autofree char *name = g_markup_escape_text(field->name, -1);
    open_array(out, field->type == SB_I32 ? "Int32" : "Float64", name, (int)field->cols);
    for (size_t i = 0; i < field->rows * field->cols; i++)
        fprintf(out, "%.17g%c", sb_array_get(field, i), (i + 1) % field->cols == 0 ? '\n' : ' ');
    fputs("</DataArray>\n", out);
}

static void write_fields(FILE *out, const char *element, const sb_array *fields)
{
    g_autofree char *first = g_markup_escape_text(fields->name, -1);
    fprintf(out, "<%s Scalars=\"%s\">\n", element, first);
    for (; fields->name; fields++)
        write_field(out, fields);
    fprintf(out, "</%s>\n", element);
}

static void write_cells(FILE *out, const sb_vtu *grid)
{
    const size_t n = (size_t)grid->cell_points;
    fputs("<Cells>\n", out);
    open_array(out, "Int32", "connectivity", 1);
    for (size_t i = 0; i < grid->cell_count * n; i++)
        fprintf(out, "%" PRId32 "%c", grid->cells[i], (i + 1) % n == 0 ? '\n' : ' ');
    fputs("</DataArray>\n", out);
    open_array(out, "Int64", "offsets", 1);
    for (size_t cell = 1; cell <= grid->cell_count; cell++)
        fprintf(out, "%zu\n", cell * n);
    fputs("</DataArray>\n", out);
    open_array(out, "UInt8", "types", 1);
    for (size_t cell = 0; cell < grid->cell_count; cell++)
        fprintf(out, "%d\n", cell_type(grid));
    fputs("</DataArray>\n</Cells>\n", out);
}

void sb_vtu_write(const sb_vtu *grid, FILE *out)
{
    fprintf(out,
            "<?xml version=\"1.0\"?>\n"
            "<VTKFile type=\"UnstructuredGrid\" version=\"1.0\" byte_order=\"LittleEndian\">\n"
            "<UnstructuredGrid>\n<Piece NumberOfPoints=\"%zu\" NumberOfCells=\"%zu\">\n",
            grid->point_count, grid->cell_count);
    write_fields(out, "PointData", grid->point_fields);
    write_fields(out, "CellData", grid->cell_fields);
    fputs("<Points>\n", out);
    write_field(out, &(sb_array){.type = SB_F64,
                                 .name = "Points",
                                 .rows = grid->point_count,
                                 .cols = 3,
                                 .data = (void *)grid->points});
    fputs("</Points>\n", out);
    write_cells(out, grid);
    fputs("</Piece>\n</UnstructuredGrid>\n</VTKFile>\n", out);
}
