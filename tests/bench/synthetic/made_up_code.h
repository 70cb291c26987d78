// A program's functions and stacks, made up.
#pragma once

#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "proto/tables.h"

namespace perfd {

// Stacks about 30 frames deep, each of which branches off an earlier one.
class MadeUpCode {
 public:
  MadeUpCode(TableBuilder& rows, const std::string& program, int functions, std::mt19937& random)
      : rows_(rows), random_(random) {
    constexpr int kLinesEach = 4;
    const ModuleId module = rows_.Add(Module{rows_.Add("/srv/" + program)});
    for (int n = 0; n < functions * kLinesEach; ++n) {
      const int function = n / kLinesEach;
      const std::string name =
          fmt::format("{}::Part{}::Step{}(Request const&)", program, function / 20, function);
      frames_.push_back(
          rows_.Add(Frame{rows_.Add(name), rows_.Add(fmt::format("/src/part{}.cc", function / 20)),
                          static_cast<uint32_t>(n % 80 + 1), module, 16U * (n + 1)}));
    }
  }

  StackId AddStack() {
    StackId stack = AnyStack();
    const size_t depth = 20 + Below(20);
    size_t have = rows_.tables().FramesOf(stack).size();
    for (const size_t keep = depth - 1 - Below(4); have > keep; --have) {
      stack = rows_.tables()[stack].callers;
    }
    for (; have < depth; ++have) stack = rows_.Add(Stack{stack, frames_[Below(frames_.size())]});
    return stacks_.emplace_back(stack);
  }
  StackId AnyStack() { return stacks_[Below(stacks_.size())]; }

 private:
  size_t Below(size_t limit) { return random_() % limit; }

  TableBuilder& rows_;
  std::mt19937& random_;
  std::vector<FrameId> frames_;
  std::vector<StackId> stacks_{1};
};

}  // namespace perfd
