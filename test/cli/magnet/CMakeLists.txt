cmake_minimum_required(VERSION 3.20)
project(magnet LANGUAGES C)

find_package(Rossi REQUIRED)
rossi_plugin(magnet magnet.c)
