cmake_minimum_required(VERSION 3.20)
project(given LANGUAGES C)

find_package(Rossi REQUIRED)
rossi_plugin(given given.c scores.c)
