# The shipped plug-ins, for `rossi clue` and `rossi split`. Each folder also builds by itself.
set(ROSSI_PLUGIN_FOLDER ${ROSSI_SHARE}/plugins)
rossi_plugin(clue clue/layers.c clue/showers.c)
rossi_plugin(split split/split.c)
add_dependencies(rossi clue split)

# Their commands are part of the program.
add_library(rossi_numbers STATIC tool/numbers.c clue/columns.c)
target_link_libraries(rossi_numbers PUBLIC rossi_base PRIVATE ${ROSSI_LIBCSV})
target_sources(rossi PRIVATE clue/command.c clue/points.c split/command.c tool/tool.c)
target_link_libraries(rossi PRIVATE rossi_numbers)
