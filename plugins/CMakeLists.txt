# The shipped plug-ins, for `rossi clue` and `rossi split`. Each folder also builds by itself.
set(ROSSI_PLUGIN_FOLDER ${ROSSI_SHARE}/plugins)
rossi_plugin(clue clue/layers.c clue/showers.c)
rossi_plugin(split split/split.c)
add_dependencies(rossi clue split)
