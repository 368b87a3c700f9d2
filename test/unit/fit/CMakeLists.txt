rossi_unit_test(vertex_fit SOURCES vertex.c)
