#pragma once

// The inner loops over panels. A panel is a row-major array of `rows` by `width`, so that SIMD runs across
// its columns. Only plain data crosses this header: the kernels are compiled for several instruction sets,
// and an inline function shared with them could leak one set's instructions into the rest of the program.

#include <cstddef>

namespace kinsens {

constexpr int kMaxWidth = 64;  // a width is 1, 4, or a multiple of 8 up to this: rows keep to cache lines
constexpr int kMaxOrder = 5;   // of BDF
constexpr int kBatch = 8;      // the samples in a batch
constexpr int kAlignment = 8;  // flat vectors are padded to a multiple of this many numbers

struct SparseView {
  const int* start = nullptr;
  const int* index = nullptr;
  const double* value = nullptr;
};

// L U = M[row_order, column_order], where L has a unit diagonal and U's diagonal is kept apart.
struct FactorView {
  const int* row_order;
  const int* column_order;
  SparseView lower;
  SparseView upper;
  const double* inverse_diagonal;
};

// Entry (i, c) is measured against relative |reference[i, c]| + row_floor[i] column_floor[c].
// A panel's norm is the largest root mean square of a column so measured.
struct PanelScale {
  int rows;
  double relative;
  const double* reference;
  const double* row_floor;
  const double* column_floor;
};

// One corrector iteration: correction += damping M^-1 (gamma (J y + drive) - slope_weight slope -
// correction).
struct Iteration {
  FactorView factors;
  SparseView jacobian;  // may be empty
  const double* y;
  const double* drive;
  const double* slope;
  double gamma;
  double slope_weight;
  double damping;
  bool first;  // the correction so far is zero, and is not read
  double* correction;
  double* work;
};

struct IterationNorms {
  double update;
  double correction;
};

// z = a x + b y; z = a x if there is no y; z = a if there is no x either.
struct VectorOperation {
  double a;
  const double* x;
  double b;
  const double* y;
  double* z;
};

// One pass over a Nordsieck history z[0..order]: z[j] = scale[j] (z[j] + gain[j] correction), and then,
// if `predict`, the product with Pascal's triangle that moves it one step ahead. With `retract`, a
// prediction is undone first.
struct HistoryUpdate {
  int order;
  double* z[kMaxOrder + 1];
  double gain[kMaxOrder + 1];
  double scale[kMaxOrder + 1];
  const double* correction;  // may be null
  bool retract;
  bool predict;
};

// The vector x + factor y, where y may be null.
struct PanelSum {
  const double* x;
  double factor = 0;
  const double* y = nullptr;
};

struct PanelKernels {
  IterationNorms (*iterate)(const Iteration& iteration, const PanelScale& scale);
  double (*norm)(PanelSum panel, const PanelScale& scale);
  // product = matrix panel + offset, where the offset may be null
  void (*multiply)(int rows, SparseView matrix, const double* panel, const double* offset, double* product);
  // Takes row k of laws (x + factor y) off row pivots[k] of x, which no other law reads.
  void (*remove_excess)(int count, SparseView laws, const int* pivots, double* x, double factor,
                        const double* y);
};

struct Kernels {
  const char* name;
  void (*apply)(const VectorOperation& operation, size_t size);
  void (*combine)(int count, const double* weights, const double* const* vectors, double* sum, size_t begin,
                  size_t end);
  void (*update_history)(const HistoryUpdate& update, size_t begin, size_t end);
  PanelKernels by_width[kMaxWidth / 4 + 1];  // at width / 4
  // For a batch. Each row of a panel, entry of a matrix and floor of a row is there once for each lane, and
  // `rows` counts those of one lane. So is each pivot of a law.
  PanelKernels of_batch;  // for its state, or its one column
};

extern const Kernels kBaselineKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;

}  // namespace kinsens
