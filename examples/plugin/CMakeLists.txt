cmake_minimum_required(VERSION 3.20)
project(hard_tracks LANGUAGES C)

find_package(Rossi REQUIRED)
rossi_plugin(hard_tracks hard_tracks.c)
