# cmake -S . -B build -DCMAKE_PREFIX_PATH=/path/to/kiln && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(kiln_example C)

find_package(kiln 0.1 REQUIRED)
add_executable(example main.c)
target_link_libraries(example PRIVATE kiln::kiln)
