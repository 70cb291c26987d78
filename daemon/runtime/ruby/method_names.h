// Reads the names of Ruby's methods in C, which a frame has only as a number.
#pragma once

#include "bpf/runtimes/ruby_layout.h"
#include "daemon/runtime/live_runtime.h"

namespace perfd {

struct RubyNameFact : Fact {
  ScriptCode code;
};

// A question's subject is the number.
std::unique_ptr<FactReader> NewRubyNameReader(const perfd_ruby_layout& layout,
                                              const LoadedFile& file);

}  // namespace perfd
