cmake_minimum_required(VERSION 3.18...4.0)
project(weald LANGUAGES CXX)

# The kernel is written in C++20, with the vector types of g++ and clang.
set(OLDEST_GNU 11)
set(OLDEST_Clang 14)
set(OLDEST_AppleClang 15)
set(OLDEST ${OLDEST_${CMAKE_CXX_COMPILER_ID}})
if(MSVC OR (OLDEST AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS OLDEST))
  message(FATAL_ERROR "weald needs g++ ${OLDEST_GNU}, clang ${OLDEST_Clang} or Apple clang ${OLDEST_AppleClang}, or later, but "
          "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Install one of those, and name it "
          "in the environment variable CXX. On Windows, use MinGW's g++ or clang, and not Visual C++ or clang-cl.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
option(WEALD_WERROR "Treat warnings as errors" OFF)
set(WEALD_SIMD "" CACHE STRING "Build only this instruction set. \"native\" is the widest of this machine")

if(WEALD_SIMD STREQUAL native)
  include(CheckCXXSourceRuns)
  set(CMAKE_REQUIRED_INCLUDES ${CMAKE_SOURCE_DIR}/kernel)
  set(WEALD_SIMD baseline)
  foreach(path avx2 avx512)
    check_cxx_source_runs("#include <support/cpu.hpp>\nint main() { return !weald::has_${path}(); }" HAS_${path})
    if(HAS_${path})
      set(WEALD_SIMD ${path})
    endif()
  endforeach()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS kernel/*.cpp)
list(FILTER SOURCES EXCLUDE REGEX "bindings/cpu.cpp$")

# Each instruction set is a module of its own. In one library, the linker could hand a baseline caller the AVX2
# copy of an inline function.
function(add_kernel path)
  if(WEALD_SIMD AND NOT WEALD_SIMD STREQUAL path)
    return()
  endif()
  set(name _kernel_${path})
  nanobind_add_module(${name} NB_SUPPRESS_WARNINGS NOMINSIZE ${SOURCES})
  target_include_directories(${name} PRIVATE kernel)
  target_compile_definitions(${name} PRIVATE WEALD_MODULE=${name})
  # A fused multiply-add would change the bits from one path to another.
  target_compile_options(${name} PRIVATE ${ARGN} -ffp-contract=off -fno-math-errno -fno-trapping-math
                         -Wall -Wextra -Wshadow -Wno-psabi $<$<BOOL:${WEALD_WERROR}>:-Werror>)
  target_link_libraries(${name} PRIVATE Threads::Threads)
  install(TARGETS ${name} LIBRARY DESTINATION weald)
endfunction()

add_kernel(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(AVX2 -mavx2 -mbmi -mbmi2 -mpopcnt)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # which cannot align the stack for wide vectors
    list(APPEND AVX2 -Wa,-muse-unaligned-vector-move)
  endif()
  add_kernel(avx2 ${AVX2})
  add_kernel(avx512 ${AVX2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()

nanobind_add_module(_cpu NB_SUPPRESS_WARNINGS kernel/bindings/cpu.cpp)
target_include_directories(_cpu PRIVATE kernel)
install(TARGETS _cpu LIBRARY DESTINATION weald)
