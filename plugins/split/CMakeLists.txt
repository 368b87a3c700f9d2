cmake_minimum_required(VERSION 3.20)
project(split LANGUAGES C)

find_package(Rossi REQUIRED)
rossi_plugin(split split.c)
