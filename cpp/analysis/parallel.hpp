#pragma once

#include <functional>

#include "solver/cancellation.hpp"

namespace kinsens {

// Calls work(task, worker) for each task below `tasks`, in order of task, on up to `threads` workers numbered
// from 0. After an exception no further task starts, and that of the earliest task is thrown.
void parallel_for(int tasks, int threads, Cancellation& cancellation,
                  const std::function<void(int, int)>& work);

}  // namespace kinsens
