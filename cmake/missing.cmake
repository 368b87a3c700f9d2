# rossi_missing(WHAT) stops with a message that says what to install.
function(rossi_missing what)
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../scripts/packages/build.txt lines REGEX "^[^#]")
  list(JOIN lines " " packages)
  message(FATAL_ERROR
    "Rossi is compiled from C, and this machine lacks: ${what}. On Debian or Ubuntu, run:\n"
    "  sudo apt-get install ${packages}\n"
    "Elsewhere, install their equivalents. A built wheel or Debian package needs none of them.")
endfunction()
