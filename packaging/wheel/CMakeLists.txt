# What scikit-build-core builds: Rossi's own project, installed in the layout of a wheel.
cmake_minimum_required(VERSION 3.20)
project(rossi_wheel LANGUAGES NONE)

set(ROSSI_BUILT "" CACHE PATH "A finished build folder to pack, in place of compiling")
if(ROSSI_BUILT)
  install(SCRIPT ${ROSSI_BUILT}/cmake_install.cmake)
else()
  include(../../cmake/missing.cmake)
  include(CheckLanguage)
  check_language(C)
  if(NOT CMAKE_C_COMPILER)
    rossi_missing("a working C compiler")
  endif()
  add_subdirectory(../.. rossi)
endif()

install(CODE "set(environment [[${SKBUILD_DATA_DIR}]])")
install(SCRIPT layout.cmake)
