// The instructions that a function can reach from its entry. Its other bytes may be data, as in
// hand-written assembly, and a breakpoint there would corrupt the program.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>

#include "object/helper/callees.h"

namespace perfd {

struct Extent {
  uint64_t begin = 0;
  uint64_t end = 0;
  bool Holds(uint64_t address) const { return address >= begin && address < end; }
};

// The function, or piece of one, that holds the address.
std::optional<Extent> ExtentAround(Binary& binary, uint64_t address);

// Sorted: the places inside functions that the file treats as data, by taking their addresses
// anywhere in its code or by giving them the symbol of a variable.
std::vector<uint64_t> DataInCode(Binary& binary);

class ReachableCode {
 public:
  struct Plan {
    uint64_t entry = 0;
    std::vector<uint64_t> cold_parts;  // pieces that the compiler moved out of the function
    // Jumps are followed into other functions until there are this many of those, or of returns.
    size_t most_followed = 0;
    std::span<const uint64_t> data;  // from DataInCode
    std::set<uint64_t> avoided;      // the starts of functions that are not followed
  };
  // A return, or a jump that was not followed.
  struct Exit {
    CodeStep::Kind kind{};
    uint64_t address = 0;
    uint64_t target = 0;
    bool conditional = false;
  };
  // Why code cannot be told from data.
  struct Doubt {
    uint64_t part = 0;  // the start of the function or piece
    std::string_view reason;
  };

  ReachableCode(Binary& binary, Callees& callees, const Plan& plan);

  // If there is one, nothing else here can be relied on.
  const std::optional<Doubt>& doubt() const { return doubt_; }
  bool Reaches(uint64_t address) const { return reached_.contains(address); }
  const std::vector<Exit>& exits() const { return exits_; }
  bool jumps_to_entry() const { return jumps_to_entry_; }

 private:
  struct Part {
    Extent extent;
    bool jumps_indirectly = false;
    bool has_cases = false;  // of a switch
    std::optional<std::set<uint64_t>> boundaries;
  };
  struct Path {
    uint64_t address = 0;
    Part* part = nullptr;
    KnownRegisters known;
    bool must_pop = false;  // it has made a call that needed a frame, and has not left the frame
  };

  void Distrust(const Part& part, std::string_view reason);
  Part* PartAround(uint64_t address);
  bool JumpTo(uint64_t target, const Path& from, const KnownRegisters& known);
  void Visit(Path path);
  void NoteReferences(const CodeStep& step);
  void VisitCall(const CodeStep& step, Path path);
  bool FollowTable(const CodeStep& step, const Path& path);
  bool IsPossibleCase(uint64_t target, Part& part, bool anywhere);
  bool Overlaps(uint64_t begin, uint64_t end) const;
  bool HidesExit(const Part& part) const;
  void Check(const Part& part);

  Binary& binary_;
  Callees& callees_;
  const Plan plan_;
  std::map<uint64_t, Part> parts_;  // by their starts
  std::deque<Path> pending_;
  std::deque<Path> landing_pads_;
  std::map<uint64_t, uint64_t> reached_;  // the start and end of each instruction
  std::set<uint64_t> data_;               // addresses that those use, other than by jumping
  std::map<std::pair<uint64_t, uint64_t>, bool> is_switch_;  // by a table's address and length
  std::vector<Exit> exits_;
  bool jumps_to_entry_ = false;
  std::optional<Doubt> doubt_;
};

}  // namespace perfd
