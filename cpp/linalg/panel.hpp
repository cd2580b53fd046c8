#pragma once

#include <new>
#include <vector>

#include "linalg/kernels.hpp"
#include "linalg/sparse.hpp"

namespace kinsens {

template <typename T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{kAlignment * sizeof(double)};

  CacheLineAllocator() = default;
  template <typename U>
  explicit CacheLineAllocator(const CacheLineAllocator<U>& /*other*/) {}
  T* allocate(size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kLine)); }
  void deallocate(T* memory, size_t /*count*/) { ::operator delete(memory, kLine); }
  bool operator==(const CacheLineAllocator&) const = default;
};

using AlignedVector = std::vector<double, CacheLineAllocator<double>>;

constexpr size_t padded(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

// The layout of one flat vector that holds a state and then a panel of columns, each padded with zeros.
struct PanelShape {
  int states = 0;
  int rows = 0;
  int columns = 0;
  int lanes = 1;  // the states and the rows count those of all lanes

  [[nodiscard]] int width() const {
    return columns <= 1 ? columns : columns <= 4 ? 4 : static_cast<int>(padded(columns));
  }
  [[nodiscard]] size_t panel_offset() const { return padded(states); }
  [[nodiscard]] size_t panel_size() const { return padded(static_cast<size_t>(rows) * width()); }
  [[nodiscard]] size_t size() const { return panel_offset() + panel_size(); }
  bool operator==(const PanelShape&) const = default;
};

inline SparseView view(const SparseMatrix& matrix) {
  return {matrix.start.data(), matrix.index.data(), matrix.value.data()};
}

// The kernels that this processor can run, the fastest first.
std::vector<const Kernels*> supported_kernels();
// The first of those, or that which the environment variable KINSENS_SIMD names.
const Kernels* choose_kernels();

inline const Kernels& widest_kernels() {
  static const Kernels* const chosen = choose_kernels();
  return *chosen;
}

}  // namespace kinsens
