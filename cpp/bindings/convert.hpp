#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>
#include <vector>

#include "analysis/response.hpp"
#include "solver/failure.hpp"

namespace kinsens::bindings {

namespace py = pybind11;

// An argument in another layout is copied. Arrays that come off a network or a pickle may be unaligned.
template <typename T>
using Array =
    py::array_t<T, int{py::array::c_style | py::array::forcecast} | py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

// An array that the package allocates and the core fills, which must not be copied on the way.
template <typename T>
using Filled = py::array_t<T, py::array::c_style>;

template <typename T>
std::span<const T> as_span(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

template <typename T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(std::ssize(values), values.data());
}

// Calls work(cancellation) with the GIL released. Ctrl-C stops it, and is raised.
// `tick` is called now and then with the GIL held, and what it raises does the same.
template <typename Work>
auto interruptible(Work work, const std::function<void()>& tick = {}) {
  Cancellation cancellation([&tick] {
    const py::gil_scoped_acquire acquire;
    try {
      if (tick) tick();
    } catch (py::error_already_set& error) {
      error.restore();
      return true;
    }
    return PyErr_CheckSignals() != 0;
  });
  try {
    const py::gil_scoped_release release;
    return work(cancellation);
  } catch (const Cancelled&) {
    throw py::error_already_set();
  }
}

// A result's arrays, with a column for each entry in the last dimension of the coefficients.
ResponseArrays as_arrays(Filled<double>& values, Filled<double>& resolution, Filled<double>& coefficients);

py::object to_error(const Failure& failure);
// Gives a KinsensWarning.
void warn(const std::string& message);
// Also gives the report's cautions as warnings. Its ties, if any, are by column.
py::dict to_stats(const RunReport& report, const Settings& settings);

}  // namespace kinsens::bindings
