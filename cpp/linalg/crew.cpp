#include "linalg/crew.hpp"

#include <bit>
#include <chrono>

namespace kinsens {
namespace {

// To wake a thread takes as long as many a loop, so a helper stays awake through the rest of a step.
constexpr std::chrono::milliseconds kAwake{2};

}  // namespace

Crew::~Crew() {
  is_dismissed_ = true;
  ++loops_;
  loops_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

// The caller waits only for parts that are in work, so a helper that gets no processor delays nothing.
void Crew::run(size_t parts, const void* self, Call call) {
  while (std::ssize(helpers_) + 1 < threads_) helpers_.emplace_back([this] { help(); });
  self_ = self;
  call_ = call;
  unfinished_ = parts;
  open_ = std::bit_cast<uint64_t>(Parts{0, static_cast<uint32_t>(parts)});
  ++loops_;
  loops_.notify_all();
  while (do_a_part(true)) {
  }
  while (unfinished_ > 0) std::this_thread::yield();
}

// The caller takes the first part and a helper the last, so that each mostly meets the rows in its own cache.
bool Crew::do_a_part(bool first) {
  for (uint64_t open = open_;;) {
    auto left = std::bit_cast<Parts>(open);
    if (left.begin == left.end) return false;
    const uint32_t part = first ? left.begin++ : --left.end;
    if (!open_.compare_exchange_weak(open, std::bit_cast<uint64_t>(left))) continue;
    call_(self_, part);
    --unfinished_;
    return true;
  }
}

void Crew::help() {
  for (uint32_t seen = loops_; !is_dismissed_; seen = loops_) {
    while (do_a_part(false)) {
    }
    const auto bedtime = std::chrono::steady_clock::now() + kAwake;
    while (loops_ == seen && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
    loops_.wait(seen);
  }
}

}  // namespace kinsens
