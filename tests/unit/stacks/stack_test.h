#pragma once

#include <sys/syscall.h>

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/text.h"
#include "tests/stacks/fixture.h"
#include "tests/stacks/tracee.h"
#include "tests/support/subprocess.h"

namespace perfd::test {

struct NamedStack {
  Cut cut{};
  std::vector<SourceFrame> frames;  // outermost first
  ObjectNames program;              // of the last file that is not libc

  // "main > outer > ? > inner", with "?" for a frame that has no name.
  std::string Text() const {
    std::string text;
    for (const SourceFrame& frame : frames) {
      text += (text.empty() ? "" : " > ") + (frame.function.empty() ? "?" : frame.function);
    }
    return text;
  }
  // "chain.c:12", of the innermost frame of that name.
  std::string PlaceOf(std::string_view function) const {
    std::string place;
    for (const SourceFrame& frame : frames) {
      if (frame.function == function)
        place = std::string(BaseName(frame.file)) + ":" + std::to_string(frame.line);
    }
    return place;
  }
};

inline std::string Marked(const std::string& fixture, std::string_view mark) {
  return fixture + ":" + std::to_string(MarkedLine(fixture, mark));
}

class StackTest : public testing::Test {
 protected:
  StackTest() { Restart(); }

  // A new store, which knows no file yet.
  void Restart(const std::vector<std::string>& debug_dirs = {}) {
    unwinder_.reset();
    objects_ = *ObjectStore::Create({debug_dirs, Program("perfd-object")});
    unwinder_ = std::make_unique<Unwinder>(*objects_);
  }

  std::string Sh(const std::string& commands) { return Shell(directory_, commands); }

  std::shared_ptr<ObjectFile> Add(const std::string& path) {
    return objects_->Add({}, *Open(path), path, -1);
  }

  NamedStack Name(const Snapshot& snapshot, const AddressSpace& space) {
    std::vector<NativeFrame> frames;
    NamedStack stack{unwinder_->Unwind(snapshot.context, space, frames)};
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      const Code& code = *frame->mapping->code;
      ObjectNames names{.locations = {{}}};
      if (code.file)
        names = objects_->Name(*code.file, std::array{frame->mapping->OffsetOf(frame->address)});
      std::vector<SourceFrame>& found = names.locations[0].frames;
      found.resize(std::max<size_t>(found.size(), 1));
      stack.frames.insert(stack.frames.end(), found.begin(), found.end());
      if (BaseName(code.path) != "libc.so.6") stack.program = names;
    }
    return stack;
  }

  // The stack of a program in the test's directory, at its place of interest.
  NamedStack StackOf(std::vector<std::string> arguments) {
    arguments[0] = directory_ / arguments[0];
    Tracee tracee(arguments, *objects_);
    EXPECT_TRUE(tracee.RunToSystemCall(SYS_getppid));
    const Snapshot snapshot = tracee.Take();
    return Name(snapshot, tracee.space());
  }

  TempDir directory_;
  std::unique_ptr<ObjectStore> objects_;
  std::unique_ptr<Unwinder> unwinder_;
};

// A named way to build a fixture.
struct Recipe {
  const char* name;
  const char* commands;
};
inline void PrintTo(const Recipe& recipe, std::ostream* out) { *out << recipe.name; }

class RecipeTest : public StackTest, public testing::WithParamInterface<Recipe> {
 protected:
  void SetUp() override { Sh(GetParam().commands); }
};

}  // namespace perfd::test
