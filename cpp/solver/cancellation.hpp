#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>
#include <utility>

namespace kinsens {

struct Cancelled : std::exception {};

// Lets the caller stop long work. The thread that made it asks `should_stop` now and then; all threads obey.
class Cancellation {
 public:
  static constexpr std::chrono::milliseconds kInterval{50};

  explicit Cancellation(std::function<bool()> should_stop = {}) : should_stop_(std::move(should_stop)) {}

  bool stopped() {
    if (should_stop_ && std::this_thread::get_id() == owner_ && !stopped_) {
      const auto now = std::chrono::steady_clock::now();
      if (now - last_asked_ >= kInterval) {
        last_asked_ = now;
        stopped_ = should_stop_();
      }
    }
    return stopped_;
  }

  void check() {
    if (stopped()) throw Cancelled();
  }

 private:
  std::function<bool()> should_stop_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_asked_ = std::chrono::steady_clock::now();
  std::atomic<bool> stopped_ = false;
};

}  // namespace kinsens
