add_library(rossi_sim STATIC maths.c random.c)
target_link_libraries(rossi_sim PUBLIC rossi_base)
add_subdirectory(readout)
