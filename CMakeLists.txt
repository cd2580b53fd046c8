cmake_minimum_required(VERSION 3.24)
project(kinsens LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

set(KINSENS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(cmake/Dependencies.cmake)

add_compile_options(-Wall -Wextra -fno-math-errno -fno-trapping-math -fopenmp-simd)
if(KINSENS_SANITIZE)
  add_compile_options(-fsanitize=${KINSENS_SANITIZE} -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=${KINSENS_SANITIZE})
endif()
include_directories(cpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
if(KINSENS_SYSTEM_SUNDIALS)
  list(FILTER sources EXCLUDE REGEX "wheel_hooks")
endif()
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE ${cvodes_target} Eigen3::Eigen Threads::Threads)
target_compile_definitions(_core PRIVATE EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
set_source_files_properties(${binding_sources} PROPERTIES COMPILE_OPTIONS -O1)
if(LINUX)
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()

# The kernels are compiled once for each instruction set, and chosen at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(cpp/linalg/kernels_avx2.cpp PROPERTIES COMPILE_OPTIONS
                              "-mavx2;-mfma;-ffp-contract=fast")
  set_source_files_properties(cpp/linalg/kernels_avx512.cpp PROPERTIES COMPILE_OPTIONS
                              "-mavx512f;-mavx512vl;-mavx512dq;-mfma;-ffp-contract=fast")
endif()

if(SKBUILD)
  install(TARGETS _core DESTINATION kinsens)
else()
  # A plain CMake build puts the module beside the sources, for PYTHONPATH=python.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_SOURCE_DIR}/python/kinsens")
endif()
