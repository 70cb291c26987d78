#include "daemon/runtime/python/thread_names.h"

#include "daemon/runtime/python/objects.h"

namespace perfd::python {
namespace {

class ThreadNameReader : public FactReader {
 public:
  explicit ThreadNameReader(const Interpreter& interpreter) : objects_(interpreter) {}

  std::shared_ptr<const Fact> Read(TargetMemory& memory, const Question& question) override {
    const std::vector<Item> attributes = objects_.AttributesOf(memory, question.hint);
    auto fact = std::make_shared<ThreadNameFact>();
    if (objects_.Find(memory, attributes, "_daemonic") != 0) {
      fact->name = PlausibleName(objects_.Text(memory, objects_.Find(memory, attributes, "_name")));
    }
    return fact;
  }

 private:
  Objects objects_;
};

}  // namespace

std::unique_ptr<FactReader> NewThreadNameReader(const Interpreter& interpreter) {
  return std::make_unique<ThreadNameReader>(interpreter);
}

}  // namespace perfd::python
