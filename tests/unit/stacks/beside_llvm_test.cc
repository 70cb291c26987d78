// Names, lines and inlined frames, against llvm-symbolizer's.
#include <random>
#include <sstream>

#include <fmt/format.h>

#include "object/helper/demangle.h"
#include "object/helper/elf_file.h"
#include "tests/unit/stacks/stack_test.h"

namespace perfd::test {
namespace {

// A frame as llvm-symbolizer prints it: the linkage name, and "file:line:column".
struct PeerFrame {
  std::string symbol;
  std::string place;
};

std::vector<std::vector<PeerFrame>> ParseSymbolizerOutput(const std::string& text) {
  std::vector<std::vector<PeerFrame>> locations(1);
  std::istringstream in(text);
  for (PeerFrame frame; std::getline(in, frame.symbol);) {
    if (frame.symbol.empty()) {
      locations.emplace_back();
    } else if (std::getline(in, frame.place)) {
      frame.place = BaseName(frame.place.substr(0, frame.place.rfind(':')));
      locations.back().insert(locations.back().begin(), frame);
    }
  }
  return locations;
}

class BesideLlvm : public RecipeTest {
 protected:
  void ReadAliases(const std::string& listing) {
    for (const std::string_view line : Split(listing, '\n')) {
      aliases_.emplace(Demangle(line.substr(line.rfind(' ') + 1)), line.substr(0, line.find(' ')));
    }
  }

  // The last identifier outside of any brackets.
  static std::string BareName(const std::string& function) {
    std::string outer;
    int depth = 0;
    for (const char c : function.substr(0, function.find("::operator"))) {
      depth += c == '<' || c == '(';
      if (depth == 0) outer += c;
      depth -= c == '>' || c == ')';
    }
    return outer.substr(outer.find_last_of(":~") + 1);
  }

  bool SameFunction(const std::string& ours, const std::string& symbol) const {
    const std::string theirs = Demangle(symbol);
    // Without a linkage name, LLVM leaves the namespaces out; with one in C, it shows libc's alias.
    if (ours == theirs || ours.ends_with("::" + theirs)) return true;
    // Of clang's newest manglings, which libiberty cannot read, only the bare name can be compared.
    if (theirs.starts_with("_Z")) return theirs.find(BareName(ours)) != std::string::npos;
    const auto [begin, end] = aliases_.equal_range(ours);
    return std::any_of(begin, end,
                       [&](const auto& one) {
                         const auto [first, last] = aliases_.equal_range(theirs);
                         return std::any_of(first, last, [&](const auto& other) {
                           return one.second == other.second;
                         });
                       }) ||
           theirs == "__GI_" + ours || theirs == "__GI__" + ours;
  }

  bool SharesAnAddress(const std::string& symbol) const {
    const auto [begin, end] = aliases_.equal_range(Demangle(symbol));
    return std::any_of(begin, end, [&](const auto& one) {
      return std::ranges::any_of(aliases_, [&](const auto& other) {
        return other.second == one.second && other.first != one.first;
      });
    });
  }

  std::string Difference(const std::vector<SourceFrame>& ours,
                         const std::vector<PeerFrame>& theirs) const {
    // LLVM picks one of the names of folded code.
    if (ours.size() == 1 && ours[0].function.ends_with(" (folded)")) {
      return SharesAnAddress(theirs.at(0).symbol) ? "" : ours[0].function + ", which is not";
    }
    if (ours.size() != theirs.size())
      return fmt::format("{} frames, not {}", ours.size(), theirs.size());
    for (size_t i = 0; i < ours.size(); ++i) {
      const std::string place = fmt::format("{}:{}", BaseName(ours[i].file), ours[i].line);
      if (ours[i].line != 0 && place != theirs[i].place) return place + ", not " + theirs[i].place;
      if (!ours[i].function.empty() && !SameFunction(ours[i].function, theirs[i].symbol)) {
        return ours[i].function + ", not " + theirs[i].symbol;
      }
    }
    return {};
  }

  std::multimap<std::string, std::string> aliases_;  // name to address
};

TEST_P(BesideLlvm, NoNameLineOrInlinedFrameDiffers) {
  constexpr size_t kSamples = 5000;
  const auto elf = *ElfFile::Open(*Open(directory_ / "subject"));
  const Elf64_Shdr text = elf->Find(".text")->header;
  std::mt19937_64 random(1);
  std::vector<uint64_t> offsets;
  std::string addresses;
  while (offsets.size() < kSamples) {
    const uint64_t into = random() % text.sh_size;
    offsets.push_back(text.sh_offset + into);
    addresses += fmt::format("{:#x}\n", text.sh_addr + into);
  }
  ASSERT_TRUE(WriteFile(directory_ / "addresses", addresses).ok());
  ReadAliases(Sh("test -e symbols || ln -s subject symbols; nm --defined-only symbols"));
  const auto theirs =
      ParseSymbolizerOutput(Sh("llvm-symbolizer --no-demangle -e symbols <addresses"));
  const ObjectNames ours = objects_->Name(*Add(directory_ / "subject"), offsets);

  size_t our_lines = 0;
  size_t their_lines = 0;
  size_t inlined = 0;
  std::vector<std::string> differences;
  for (size_t i = 0; i < kSamples; ++i) {
    const std::vector<SourceFrame>& frames = ours.locations[i].frames;
    their_lines += !theirs.at(i).back().place.ends_with(":0");
    if (frames.empty()) continue;
    our_lines += frames.back().line != 0;
    inlined += frames.size() > 1;
    if (const std::string difference = Difference(frames, theirs[i]); !difference.empty()) {
      differences.push_back(fmt::format("{:#x}: {}", offsets[i], difference));
    }
  }
  EXPECT_THAT(differences, testing::IsEmpty());
  EXPECT_GE(our_lines, their_lines * 0.97);
  EXPECT_GT(inlined, kSamples / 10);
}

INSTANTIATE_TEST_SUITE_P(
    Builds, BesideLlvm,
    testing::Values(Recipe{"DebiansLibc",
                           "ln -s /lib/x86_64-linux-gnu/libc.so.6 subject;"
                           "ln -s /usr/lib/debug/.build-id/$(readelf -n subject | sed -n "
                           "'s|.*Build ID: \\(..\\)|\\1/|p').debug symbols"},
                    Recipe{"Gcc", "g++ -O2 -g $F/containers.cc $F/names.cc -o subject"},
                    Recipe{"Clang",
                           "clang++ -O2 -g -fuse-ld=lld $F/containers.cc $F/names.cc -o subject"},
                    Recipe{"Rust", "rustc -O -g $F/chain.rs -o subject"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace perfd::test
