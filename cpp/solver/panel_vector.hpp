#pragma once

#include <sundials/sundials_nvector.h>

#include <array>
#include <deque>

#include "solver/corrector.hpp"

namespace kinsens {

// The N_Vectors of one CVODES instance. Each holds the state and all columns, in the layout of a PanelShape.
//
// CVODES finishes or undoes a step, rescales its history and predicts the next in up to 35 operations on
// whole vectors. They are recognised here, and deferred, so that they become one pass. Error weights are not
// stored: the norm takes them from the head of the history.
class PanelVectors {
 public:
  PanelVectors(SUNContext context, PanelShape shape, const Kernels& kernels, const Corrector& corrector,
               Crew& crew);
  PanelVectors(const PanelVectors&) = delete;
  PanelVectors& operator=(const PanelVectors&) = delete;
  ~PanelVectors() = default;

  // A vector on the caller's `size` numbers, valid until the next call. Operations that write to it read
  // as many from their sources; with no numbers it swallows what is written to it.
  N_Vector borrow(double* data, size_t size);
  static double* data(N_Vector vector);

  // The corrector is about to solve for `correction`, of which it knows the norm and needs no first guess.
  void begin_solve(N_Vector predicted, N_Vector correction);
  void flush();
  // Copies the first `size` numbers of each vector of the history up to `order`, one after the other.
  void read_history(int order, double* result, size_t size);
  // Whether CVODES has asked for an operation that we do not have, or in an order that we do not expect.
  [[nodiscard]] bool misused() const { return misused_; }

 private:
  struct Content {
    _generic_N_Vector handle{};
    PanelVectors* owner = nullptr;
    double* data = nullptr;
    size_t size = 0;
    int history_index = -1;
    AlignedVector storage;
  };

  static Content& content(N_Vector vector) { return *static_cast<Content*>(vector->content); }
  N_Vector create(size_t size);
  void fill_operations();
  void before_reading(const Content& vector);
  void before_writing(const Content& vector);
  void flush_all_but_correction();
  void defer(int order);
  void linear_sum(double a, const Content* x, double b, const Content* y, Content& z);
  bool continue_shift(const Content& x, const Content& y, bool ahead);
  void scale_add_multi(int count, const double* gains, const Content& x, N_Vector* from, N_Vector* to);
  void scale_array(int count, const double* scales, N_Vector* from, N_Vector* to);
  void combine(int count, const double* weights, N_Vector* vectors, Content& sum);
  PanelSum history_vector(int index);
  double norm(const Content& vector);

  SUNContext context_;
  PanelShape shape_;
  const Kernels& kernels_;
  const Corrector& corrector_;
  Crew& crew_;
  _generic_N_Vector_Ops operations_{};
  std::deque<Content> vectors_;  // the first is the borrowed one

  const Content* predicted_ = nullptr;
  const Content* correction_ = nullptr;
  HistoryUpdate deferred_{};  // of order 0 if there is none
  bool rescaled_ = false;
  int shifts_left_ = 0;
  bool misused_ = false;
};

}  // namespace kinsens
