rossi_unit_test(clue SOURCES clue.c)
