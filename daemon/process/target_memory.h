// The one way in which the daemon reads a target's memory. What is read is untrusted, and the
// target runs on meanwhile. A read can wait for as long as the process is stuck, so only workers do
// it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace perfd {

class TargetMemory {
 public:
  virtual ~TargetMemory() = default;

  // Starts one task. Past its allowance every read fails, which ends any loop that a hostile
  // process has laid out.
  void StartTask() { allowance_bytes_ = kAllowanceBytes; }
  // Later reads see the memory as it is now.
  virtual void Refresh() {}

  bool Read(uint64_t address, std::span<char> to);

  struct Piece {
    uint64_t address = 0;
    std::span<char> to;
  };
  // Afresh, in order, and at a fraction of the cost of a read for each. What cannot be read becomes
  // zeros.
  void ReadAll(std::span<const Piece> pieces);

  // 0 if it cannot be read.
  template <class T = uint64_t>
  T At(uint64_t address) {
    T value{};
    return Read(address, {reinterpret_cast<char*>(&value), sizeof(value)}) ? value : T{};
  }
  // Empty if they cannot be read, or are more than `most`.
  std::string Bytes(uint64_t address, uint64_t count, size_t most);
  // Up to its NUL. Empty if that is not within `most` bytes.
  std::string Text(uint64_t address, size_t most);

 protected:
  static constexpr size_t kBlockBytes = 512;  // what the smallest read counts as

  virtual bool Fetch(uint64_t address, std::span<char> to) = 0;
  virtual void FetchAll(std::span<const Piece> pieces);

 private:
  static constexpr size_t kAllowanceBytes = 96 << 20;

  size_t allowance_bytes_ = kAllowanceBytes;
};

// That of a living process, through one of its threads. It neither stops nor attaches to it.
class ProcessMemory : public TargetMemory {
 public:
  explicit ProcessMemory(int32_t tid) : tid_(tid) {}

  void Refresh() override { starts_.fill(0); }

 private:
  static constexpr size_t kBlocks = 128;

  bool Fetch(uint64_t address, std::span<char> to) override;
  void FetchAll(std::span<const Piece> pieces) override;
  void FetchEach(std::span<const Piece> pieces) const;
  bool FetchAfresh(uint64_t address, std::span<char> to) const;

  const int32_t tid_;
  // A system call costs as much for a block as for a word, and fields come in clusters.
  std::array<uint64_t, kBlocks> starts_{};
  std::array<std::array<char, kBlockBytes>, kBlocks> blocks_;
};

// Tells whether a process still runs one program, since exec or the reuse of its pid puts other
// things at the same addresses.
class ProgramCheck {
 public:
  explicit ProgramCheck(uint64_t start_stack = 0) : start_stack_(start_stack) {}

  bool StillRuns(int32_t tid);

 private:
  using StackStart = std::array<uint64_t, 4>;

  uint64_t start_stack_;
  StackStart known_{};
};

}  // namespace perfd
