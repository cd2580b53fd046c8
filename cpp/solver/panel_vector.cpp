#include "solver/panel_vector.hpp"

#include <algorithm>
#include <cmath>

namespace kinsens {
namespace {

// A loop that reads or writes so many vectors of this size.
template <typename Part>
void share_vector(Crew& crew, size_t size, int vectors, const Part& part) {
  crew.share(padded(size) / kAlignment, size * vectors,
             [&](size_t begin, size_t end) { part(begin * kAlignment, std::min(end * kAlignment, size)); });
}

}  // namespace

PanelVectors::PanelVectors(SUNContext context, PanelShape shape, const Kernels& kernels,
                           const Corrector& corrector, Crew& crew)
    : context_(context), shape_(shape), kernels_(kernels), corrector_(corrector), crew_(crew) {
  fill_operations();
  create(0);
}

N_Vector PanelVectors::create(size_t size) {
  Content& vector = vectors_.emplace_back();
  vector.storage.resize(size);
  vector.handle = {&vector, &operations_, context_};
  vector.owner = this;
  vector.data = vector.storage.data();
  vector.size = size;
  return &vector.handle;
}

N_Vector PanelVectors::borrow(double* data, size_t size) {
  vectors_.front().data = data;
  vectors_.front().size = size;
  return &vectors_.front().handle;
}

double* PanelVectors::data(N_Vector vector) { return content(vector).data; }

void PanelVectors::begin_solve(N_Vector predicted, N_Vector correction) {
  flush();
  predicted_ = &content(predicted);
  correction_ = &content(correction);
}

void PanelVectors::flush() {
  misused_ = misused_ || shifts_left_ > 0;
  if (deferred_.order == 0) return;
  share_vector(crew_, shape_.size(), 2 * deferred_.order + 3,
               [&](size_t begin, size_t end) { kernels_.update_history(deferred_, begin, end); });
  deferred_.order = 0;
}

void PanelVectors::flush_all_but_correction() {
  if (deferred_.retract || deferred_.predict || rescaled_) flush();
}

void PanelVectors::defer(int order) {
  if (deferred_.order == order && !deferred_.predict) return;
  flush();
  deferred_.order = order;
  deferred_.correction = nullptr;
  deferred_.retract = deferred_.predict = rescaled_ = false;
  std::ranges::fill(deferred_.gain, 0.0);
  std::ranges::fill(deferred_.scale, 1.0);
}

void PanelVectors::before_reading(const Content& vector) {
  if (vector.history_index >= 0 && vector.history_index <= deferred_.order) flush();
}

void PanelVectors::before_writing(const Content& vector) {
  before_reading(vector);
  if (vector.data == deferred_.correction) flush();
}

// The prediction is z[j - 1] += z[j] for j from the order down to k, for k from 1 to the order. After a
// failed attempt, the same with -= undoes it.
bool PanelVectors::continue_shift(const Content& x, const Content& y, bool ahead) {
  const int order = y.history_index;
  if (x.history_index < 0 || order != x.history_index + 1) return false;
  if (shifts_left_ == 0) {
    if (!ahead) flush();
    defer(order);
    (ahead ? deferred_.predict : deferred_.retract) = true;
    shifts_left_ = order * (order + 1) / 2;
  }
  --shifts_left_;
  return true;
}

void PanelVectors::linear_sum(double a, const Content* x, double b, const Content* y, Content& z) {
  if (z.size == 0) return;
  if (x == &z && y != nullptr && a == 1 && std::abs(b) == 1 && continue_shift(*x, *y, b > 0)) return;
  // CVODES zeroes the correction before a solve and scales it after a step. Nothing reads either result.
  if (&z == correction_ && y == nullptr && (x == nullptr || x == &z)) return;
  if (x != nullptr) before_reading(*x);
  if (y != nullptr) before_reading(*y);
  before_writing(z);
  kernels_.apply({a, x != nullptr ? x->data : nullptr, b, y != nullptr ? y->data : nullptr, z.data}, z.size);
}

void PanelVectors::scale_add_multi(int count, const double* gains, const Content& x, N_Vector* from,
                                   N_Vector* to) {
  if (from != to || &content(from[0]) != predicted_ || count < 2) {
    for (int j = 0; j < count; ++j) linear_sum(gains[j], &x, 1, &content(from[j]), content(to[j]));
    return;
  }
  flush();
  defer(count - 1);
  deferred_.correction = x.data;
  std::copy_n(gains, count, deferred_.gain);
  // This is CVODES' own array of the history, which has a vector for every order.
  for (int j = 0; j <= kMaxOrder; ++j) {
    content(from[j]).history_index = j;
    deferred_.z[j] = data(from[j]);
  }
}

void PanelVectors::scale_array(int count, const double* scales, N_Vector* from, N_Vector* to) {
  bool is_history = from == to;
  for (int j = 0; j < count; ++j) is_history = is_history && content(from[j]).history_index == j + 1;
  if (!is_history) {
    for (int j = 0; j < count; ++j) linear_sum(scales[j], &content(from[j]), 0, nullptr, content(to[j]));
    return;
  }
  defer(count);
  rescaled_ = true;
  for (int j = 0; j < count; ++j) deferred_.scale[j + 1] *= scales[j];
}

// Reads the history through a deferred correction, which stays deferred.
void PanelVectors::combine(int count, const double* weights, N_Vector* vectors, Content& sum) {
  constexpr int kMostTerms = kMaxOrder + 2;
  misused_ = misused_ || count >= kMostTerms;
  if (sum.size == 0 || misused_) return;
  flush_all_but_correction();
  before_writing(sum);
  std::array<double, kMostTerms> factors{};
  std::array<const double*, kMostTerms> sources{};
  for (int k = 0; k < count; ++k) {
    const Content& vector = content(vectors[k]);
    factors[k] = weights[k];
    sources[k] = vector.data;
    if (deferred_.order > 0 && vector.history_index >= 0)
      factors[count] += weights[k] * deferred_.gain[vector.history_index];
  }
  sources[count] = deferred_.correction;
  const int terms = count + (factors[count] != 0 ? 1 : 0);
  share_vector(crew_, sum.size, terms + 1, [&](size_t begin, size_t end) {
    kernels_.combine(terms, factors.data(), sources.data(), sum.data, begin, end);
  });
}

PanelSum PanelVectors::history_vector(int index) {
  flush_all_but_correction();
  return {deferred_.z[index], deferred_.gain[index], deferred_.order > 0 ? deferred_.correction : nullptr};
}

void PanelVectors::read_history(int order, double* result, size_t size) {
  for (int index = 0; index <= order; ++index) {
    const auto [x, factor, y] = history_vector(index);
    kernels_.apply({1, x, factor, y, result + index * size}, size);
  }
}

double PanelVectors::norm(const Content& vector) {
  // The solution's own norm only tells CVODES whether the tolerances are below rounding, which they are not.
  if (predicted_ == nullptr || &vector == predicted_) return 0;
  if (&vector == correction_) return corrector_.correction_norm();
  return corrector_.norm(
      vector.history_index < 0 ? PanelSum{vector.data} : history_vector(vector.history_index),
      predicted_->data);
}

void PanelVectors::fill_operations() {
  auto& table = operations_;
  table.nvgetvectorid = [](N_Vector /*x*/) { return SUNDIALS_NVEC_CUSTOM; };
  table.nvclone = [](N_Vector x) -> N_Vector {
    try {
      return content(x).owner->create(content(x).owner->shape_.size());
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  };
  table.nvdestroy = [](N_Vector x) { content(x).storage = AlignedVector(); };
  table.nvlinearsum = [](double a, N_Vector x, double b, N_Vector y, N_Vector z) {
    if (int& left = content(z).owner->shifts_left_; left > 0 && x == z) {
      --left;  // most calls are these
      return;
    }
    content(z).owner->linear_sum(a, &content(x), b, &content(y), content(z));
  };
  table.nvconst = [](double a, N_Vector z) {
    content(z).owner->linear_sum(a, nullptr, 0, nullptr, content(z));
  };
  table.nvscale = [](double a, N_Vector x, N_Vector z) {
    content(z).owner->linear_sum(a, &content(x), 0, nullptr, content(z));
  };
  table.nvwrmsnorm = [](N_Vector x, N_Vector /*weights*/) { return content(x).owner->norm(content(x)); };
  table.nvlinearcombination = [](int count, double* weights, N_Vector* vectors, N_Vector sum) -> SUNErrCode {
    content(sum).owner->combine(count, weights, vectors, content(sum));
    return SUN_SUCCESS;
  };
  table.nvscaleaddmulti = [](int count, double* gains, N_Vector x, N_Vector* from,
                             N_Vector* to) -> SUNErrCode {
    content(x).owner->scale_add_multi(count, gains, content(x), from, to);
    return SUN_SUCCESS;
  };
  table.nvscalevectorarray = [](int count, double* scales, N_Vector* from, N_Vector* to) -> SUNErrCode {
    content(from[0]).owner->scale_array(count, scales, from, to);
    return SUN_SUCCESS;
  };
  // CVODES insists on these, but needs them only for its own error weights and first step.
  table.nvprod =
      table.nvdiv = [](N_Vector x, N_Vector /*y*/, N_Vector /*z*/) { content(x).owner->misused_ = true; };
  table.nvabs = table.nvinv = [](N_Vector x, N_Vector /*z*/) { content(x).owner->misused_ = true; };
  table.nvaddconst = [](N_Vector x, double /*b*/, N_Vector /*z*/) { content(x).owner->misused_ = true; };
  table.nvmaxnorm = table.nvmin = [](N_Vector x) {
    content(x).owner->misused_ = true;
    return 1.0;
  };
}

}  // namespace kinsens
