rossi_unit_test(vertex_fit SOURCES vertex.c)
rossi_unit_test(strip_filter SOURCES strip_filter.c)
