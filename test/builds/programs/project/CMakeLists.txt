# The project, for CMake.
cmake_minimum_required(VERSION 3.16)
project(project C)
add_library(count SHARED count.c)
add_executable(program main.c)
target_link_libraries(program count)
