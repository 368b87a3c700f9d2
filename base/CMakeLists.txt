add_library(rossi_base STATIC buffer.c error.c files.c outputs.c resources.c suggest.c text.c)
target_link_libraries(rossi_base PUBLIC m)
