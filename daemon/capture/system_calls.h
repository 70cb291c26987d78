// What each system call is named, what it usually waits for, and which argument says more.
#pragma once

#include <cstdint>
#include <string>

#include "bpf/records.h"
#include "proto/model.h"

namespace perfd {

struct SystemCall {
  std::string name;
  Reason reason = Reason::kNone;  // none if it depends on the subject, or is not known
  perfd_subject subject = PERFD_SUBJECT_NONE;
};

// A number that is no system call gives one with no name.
const SystemCall& SystemCallOf(int64_t number);

}  // namespace perfd
