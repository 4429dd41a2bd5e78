cmake_minimum_required(VERSION 3.26)
project(hedgerow LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# cpp/numerics/cpu.hpp tests the CPU for the same features.
set(flags_avx2 -mavx2 -mfma)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(all_sets baseline avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(all_sets neon)
else()
  set(all_sets baseline)
endif()
set(HEDGEROW_INSTRUCTION_SETS "${all_sets}" CACHE STRING "Instruction sets to build the core for")
set(HEDGEROW_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_library(options INTERFACE)
target_include_directories(options INTERFACE cpp)
target_compile_options(options INTERFACE -Wall -Wextra -fno-math-errno -ffp-contract=fast)
target_link_libraries(options INTERFACE Threads::Threads)
if(HEDGEROW_SANITIZE)
  target_compile_options(options INTERFACE -fsanitize=${HEDGEROW_SANITIZE} -fno-sanitize-recover=all
                                           -g1 -O1)
  target_link_options(options INTERFACE -fsanitize=${HEDGEROW_SANITIZE})
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/*.cpp)
set(binding_sources ${core_sources})
list(FILTER core_sources EXCLUDE REGEX "/cpp/bindings/")
list(REMOVE_ITEM binding_sources ${core_sources} ${PROJECT_SOURCE_DIR}/cpp/bindings/cpu_module.cpp)

add_library(bindings OBJECT ${binding_sources})
target_link_libraries(bindings PUBLIC options pybind11::module)
target_compile_options(bindings PRIVATE $<$<CONFIG:Release>:-O2>)
target_precompile_headers(bindings PRIVATE <pybind11/pybind11.h> <pybind11/numpy.h>)

# One whole module for each instruction set, so that no instruction can leak into a lower one. The
# bindings are compiled once; they must not use the vector types, whose width differs by set.
foreach(set IN LISTS HEDGEROW_INSTRUCTION_SETS)
  python_add_library(core_${set} MODULE WITH_SOABI ${core_sources})
  target_link_libraries(core_${set} PRIVATE bindings)
  target_compile_options(core_${set} PRIVATE ${flags_${set}})
  target_precompile_headers(core_${set} PRIVATE cpp/numerics/simd.hpp <functional> <memory> <string>
                                                <vector>)
  set_target_properties(core_${set} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${set})
  install(TARGETS core_${set} DESTINATION hedgerow/_builds/${set})
endforeach()

python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu_module.cpp)
target_link_libraries(_cpu PRIVATE options pybind11::module)
target_compile_options(_cpu PRIVATE -O1)
install(TARGETS _cpu DESTINATION hedgerow)

set(search_source ${PROJECT_SOURCE_DIR}/python/hedgerow/covers/_search.pyx)
add_custom_command(
  OUTPUT _search.c
  COMMAND Python::Interpreter -m cython -3 --module-name hedgerow.covers._search ${search_source}
          -o _search.c
  DEPENDS ${search_source})
python_add_library(_search MODULE WITH_SOABI ${PROJECT_BINARY_DIR}/_search.c)
target_link_libraries(_search PRIVATE options)
install(TARGETS _search DESTINATION hedgerow/covers)
