"""Prints what VTK finds in a .vtu file, as CSV with a row for each cell."""

import sys

from vtkmodules.vtkFiltersGeneral import vtkCellDerivatives
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

reader = vtkXMLUnstructuredGridReader()
reader.SetFileName(sys.argv[1])
derivatives = vtkCellDerivatives()
derivatives.SetInputConnection(reader.GetOutputPort())
derivatives.Update()
grid = reader.GetOutput()
data = grid.GetCellData()
gradients = derivatives.GetOutput().GetCellData().GetVectors()

print("x,group,flux_x,mismatch")
for number in range(grid.GetNumberOfCells()):
    cell = grid.GetCell(number)
    corners = cell.GetCellDimension() + 1
    x = sum(cell.GetPoints().GetPoint(k)[0] for k in range(corners)) / corners
    flux = data.GetArray("flux").GetTuple3(number)
    conductivity = data.GetArray("conductivity").GetValue(number)
    gradient = gradients.GetTuple3(number)
    mismatch = max(abs(flux[k] + conductivity * gradient[k]) for k in range(3))
    print(x, data.GetArray("group").GetValue(number), flux[0], mismatch, sep=",")
