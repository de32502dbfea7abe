cmake_minimum_required(VERSION 4.4)
project(embedding LANGUAGES C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(ALGAL REQUIRED IMPORTED_TARGET algal)

add_executable(embedding main.c)
target_compile_features(embedding PRIVATE c_std_23)
target_link_libraries(embedding PRIVATE PkgConfig::ALGAL)
