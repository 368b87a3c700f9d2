cmake_minimum_required(VERSION 3.20)
project(clue LANGUAGES C)

find_package(Rossi REQUIRED)
rossi_plugin(clue layers.c showers.c)
