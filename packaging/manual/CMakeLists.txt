# The man page and the completions, made by asking the program.
file(GLOB sources *.py)
file(GLOB_RECURSE python_sources ${PROJECT_SOURCE_DIR}/python/*.py
                                 ${PROJECT_SOURCE_DIR}/sequences/*.py)
set(page ${PROJECT_BINARY_DIR}/share/man/man1/rossi.1)
add_custom_command(OUTPUT ${page}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/make_manual.py
          ${PROJECT_BINARY_DIR}/share ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:rossi>
  DEPENDS rossi ${sources} ${python_sources} COMMENT "Writing the manual" VERBATIM)
add_custom_target(manual ALL DEPENDS ${page})
