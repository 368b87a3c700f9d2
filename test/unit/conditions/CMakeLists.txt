rossi_unit_test(conditions SOURCES tables.c LIBRARIES rossi_conditions)
