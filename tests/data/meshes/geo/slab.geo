// The wall in space: steel of hexahedra and prisms, and foam of tetrahedra, which Gmsh joins to
// the quadrangles by pyramids.
Point(1) = {0, 0, 0}; Point(2) = {0.5, 0, 0}; Point(3) = {1, 0, 0}; Point(4) = {2, 0, 0};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4};
Transfinite Curve{1:3} = 2;
a[] = Extrude {0, 1, 0} { Curve{1}; Layers{2}; Recombine; };
b[] = Extrude {0, 1, 0} { Curve{2}; Layers{2}; };
c[] = Extrude {0, 1, 0} { Curve{3}; };
steel[] = Extrude {0, 0, 1} { Surface{a[1], b[1]}; Layers{2}; Recombine; };
foam[] = Extrude {0, 0, 1} { Surface{c[1]}; };
Mesh.MeshSizeMin = 1;
Physical Volume("steel", 1) = {1, 2}; Physical Volume("foam", 2) = {3};
Physical Surface("hot side", 11) = Surface In BoundingBox {-0.1, -1, -1, 0.1, 2, 2};
Physical Surface("cold.side", 12) = Surface In BoundingBox {1.9, -1, -1, 2.1, 2, 2};
