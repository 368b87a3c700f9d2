# `cmake --install` gives PREFIX/bin/rossi, and in PREFIX/share/rossi all that the build folder's
# share/rossi holds or links to.
set(share share/rossi)
install(TARGETS rossi DESTINATION bin)
install(DIRECTORY constants cmake host/monitor/web DESTINATION ${share})
install(DIRECTORY base device stream DESTINATION ${share}/include FILES_MATCHING PATTERN "*.[ch]")
foreach(folder python sequences plugins cuda hip)
  install(DIRECTORY ${ROSSI_SHARE}/${folder} DESTINATION ${share} OPTIONAL USE_SOURCE_PERMISSIONS
          PATTERN __pycache__ EXCLUDE)
endforeach()
