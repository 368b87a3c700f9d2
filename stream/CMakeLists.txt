add_library(rossi_stream STATIC registry.c)
target_link_libraries(rossi_stream PUBLIC rossi_base)
