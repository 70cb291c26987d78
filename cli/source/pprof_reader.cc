#include <algorithm>
#include <cmath>
#include <map>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>

#include "base/units.h"
#include "cli/source/imported.h"
#include "cli/source/pprof.pb.h"
#include "proto/event_kinds.h"
#include "proto/totals.h"

namespace perfd {
namespace {

// A tag is a field's number, then three bits for its encoding.
constexpr uint32_t kEncodings = 8;
constexpr uint32_t kVarint = 0;
constexpr uint32_t kLengthDelimited = 2;

// Two bytes of input can unpack to a hundred, so the file is parsed one bounded row at a time.
constexpr size_t kMaxRowBytes = 4 << 20;
constexpr size_t kMaxSampleTypes = 1024;
constexpr size_t kMaxEventTypes = 32;
constexpr int64_t kMaxEventAmount = int64_t{1} << 61;

struct Field {
  int number = 0;
  uint64_t integer = 0;
  std::string_view bytes;
};

// Visits the top-level fields of one number, or of all if it is 0. Errors gain their offset.
absl::Status ForEachField(std::string_view file, int number,
                          const std::function<absl::Status(const Field&)>& visit) {
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(file.data()),
                                            static_cast<int>(file.size()));
  for (size_t offset = 0; offset < file.size(); offset = in.CurrentPosition()) {
    const uint32_t tag = in.ReadTag();
    Field field{static_cast<int>(tag / kEncodings)};
    const bool sized = tag % kEncodings == kLengthDelimited;
    bool valid = field.number != 0 && (sized || tag % kEncodings == kVarint) &&
                 in.ReadVarint64(&field.integer);
    if (valid && sized) {
      field.bytes = file.substr(in.CurrentPosition(), field.integer);
      valid = field.bytes.size() == field.integer && in.Skip(static_cast<int>(field.integer));
    }
    if (valid && number != 0 && number != field.number) continue;
    const absl::Status status =
        valid ? visit(field)
              : absl::DataLossError("it is cut short, or not a recording, pprof or folded file");
    if (!status.ok()) return WithContext(status, fmt::format("byte {}", offset));
  }
  return absl::OkStatus();
}

absl::Status ParseRow(const Field& field, google::protobuf::MessageLite& row) {
  if (field.bytes.size() > kMaxRowBytes) {
    return absl::ResourceExhaustedError("one record is larger than the limit of 4 MB");
  }
  if (row.ParseFromArray(field.bytes.data(), static_cast<int>(field.bytes.size()))) return {};
  return absl::DataLossError("a pprof record is malformed");
}

template <class Map>
absl::StatusOr<const typename Map::mapped_type*> RowOf(const Map& rows, uint64_t id,
                                                       std::string_view what) {
  if (const auto found = rows.find(id); found != rows.end()) return &found->second;
  return absl::DataLossError(fmt::format("there is no {} {}", what, id));
}

// 0 if it is not a unit of time.
int64_t UnitNs(std::string_view unit) {
  if (unit.size() > 2 && unit.ends_with('s')) unit.remove_suffix(1);
  const std::map<std::string_view, int64_t> units = {{"nanosecond", 1},
                                                     {"ns", 1},
                                                     {"microsecond", kMicrosecond},
                                                     {"us", kMicrosecond},
                                                     {"ms", kMillisecond},
                                                     {"millisecond", kMillisecond},
                                                     {"second", kSecond},
                                                     {"s", kSecond},
                                                     {"minute", kMinute},
                                                     {"hour", kHour}};
  return units.contains(unit) ? units.at(unit) : 0;
}

class PprofParser {
 public:
  PprofParser(const ImportedFile& file, TableBuilder& builder)
      : file_(file.bytes),
        count_ns_(file.count_ns),
        builder_(builder),
        totals_(file, builder.tables()) {}

  absl::StatusOr<Batch> Parse() {
    using Top = pprof::Profile;
    PERFD_TRY(ForEachField(file_, 0, [&](const Field& field) { return ReadHeading(field); }));
    PERFD_TRY(ChooseValue());
    PERFD_TRY(ReadRows(Top::kMappingFieldNumber, &PprofParser::AddMapping));
    PERFD_TRY(ReadRows(Top::kFunctionFieldNumber, &PprofParser::AddFunction));
    PERFD_TRY(ReadRows(Top::kLocationFieldNumber, &PprofParser::AddLocation));
    PERFD_TRY(ReadRows(Top::kSampleFieldNumber, &PprofParser::AddSample));
    batch_.totals = std::move(totals_).Take();
    return std::move(batch_);
  }

 private:
  struct MappedFile {
    ModuleId module{};
    FrameKind kind{};
    uint64_t bias = 0;  // an address less its offset in the file
  };

  struct EventColumn {
    int column = 0;
    EventTypeId type{};
    int64_t scale = 1;
  };

  template <class Row>
  absl::Status ReadRows(int number, absl::Status (PprofParser::*add)(const Row&)) {
    Row row;
    return ForEachField(file_, number, [&](const Field& field) {
      PERFD_TRY(ParseRow(field, row));
      PERFD_TRY((this->*add)(row));
      if (bad_string_) return absl::DataLossError("a string's index is out of range");
      return totals_.CheckSize(rows_);
    });
  }

  absl::Status ReadHeading(const Field& field) {
    using Top = pprof::Profile;
    // Samples are summed as they come, so they take no room of their own.
    if (field.number != Top::kSampleFieldNumber) PERFD_TRY(totals_.CheckSize(++rows_));
    if (field.number == Top::kStringTableFieldNumber) strings_.push_back(builder_.Add(field.bytes));
    if (field.number == Top::kPeriodFieldNumber) heading_.set_period(field.integer);
    if (field.number == Top::kDefaultSampleTypeFieldNumber) {
      heading_.set_default_sample_type(field.integer);
    }
    if (field.number == Top::kPeriodTypeFieldNumber) {
      return ParseRow(field, *heading_.mutable_period_type());
    }
    if (field.number != Top::kSampleTypeFieldNumber) return absl::OkStatus();
    if (heading_.sample_type().size() == kMaxSampleTypes) {
      return absl::ResourceExhaustedError("more than the limit of 1,024 sample types");
    }
    return ParseRow(field, *heading_.add_sample_type());
  }

  StringId Id(uint64_t index) {
    bad_string_ = bad_string_ || index >= strings_.size();
    return bad_string_ ? StringId{} : strings_[index];
  }
  const std::string& Text(uint64_t index) { return builder_.tables()[Id(index)]; }

  // Ticks of a clock, unless the period says that something else was counted.
  bool CountsTicks(const pprof::ValueType& type) {
    const std::string& name = Text(type.type());
    const std::string& unit = Text(type.unit());
    const std::string& period_unit = Text(heading_.period_type().unit());
    return (name == "samples" || name == "sample" || name == "cpu" || name == "wall") &&
           (unit == "count" || unit == "samples") &&
           (period_unit.empty() || UnitNs(period_unit) != 0);
  }

  // The default sample type if it is a time, else the last that is, else a count of ticks.
  std::optional<int> ColumnOfTime() {
    const auto& types = heading_.sample_type();
    std::optional<int> time;
    std::optional<int> ticks;
    for (int i = 0; i < types.size(); ++i) {
      if (CountsTicks(types[i])) ticks = i;
      if (UnitNs(Text(types[i].unit())) == 0) continue;
      if (types[i].type() == heading_.default_sample_type()) return i;
      time = i;
    }
    if (time || !ticks) return time;
    // Beside bytes or cycles, "samples" is only how often those were sampled.
    return types.size() == 1 || heading_.period_type().unit() != 0 ? ticks : std::nullopt;
  }

  // Every other sample type but a time, or the count of samples that were taken.
  absl::Status ChooseEvents() {
    const auto& types = heading_.sample_type();
    for (int i = 0; i < types.size(); ++i) {
      const bool counts_samples = Text(types[i].type()) == "samples";
      const bool is_time =
          UnitNs(Text(types[i].unit())) != 0 && !FindEventKind(Text(types[i].type())).ok();
      if (i == column_ || is_time || (counts_samples && types.size() > 1)) continue;
      const bool of_period = counts_samples && heading_.period_type().type() != 0;
      const pprof::ValueType& type = of_period ? heading_.period_type() : types[i];
      events_.push_back({i, builder_.Add(EventType{Id(type.type()), Id(type.unit())}),
                         of_period ? std::max<int64_t>(heading_.period(), 1) : 1});
    }
    if (events_.size() <= kMaxEventTypes) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        fmt::format("more than the limit of {} sample types that are not times", kMaxEventTypes));
  }

  absl::Status ChooseValue() {
    const auto& types = heading_.sample_type();
    if (types.empty() || strings_.empty()) {
      return absl::DataLossError("not a recording, pprof or folded file: it has no sample types");
    }
    column_ = ColumnOfTime();
    PERFD_TRY(ChooseEvents());
    if (!column_) return absl::OkStatus();
    const std::string type = Text(types[*column_].type());
    const std::string unit = Text(types[*column_].unit());
    const double period_ns = 1.0 * heading_.period() * UnitNs(Text(heading_.period_type().unit()));
    batch_.health.period_ns = period_ns > 0 && period_ns < kDay ? period_ns : 0;
    value_ns_ = UnitNs(unit);
    if (value_ns_ == 0 && batch_.health.period_ns == 0) {
      batch_.health.period_ns = count_ns_;
      batch_.notices.push_back(UnitlessNotice(count_ns_));
    }
    if (value_ns_ == 0) value_ns_ = batch_.health.period_ns;
    if (type == "delay") usual_site_ = {.state = State::kBlocked, .reason = Reason::kLock};
    return absl::OkStatus();
  }

  absl::Status AddMapping(const pprof::Mapping& row) {
    MappedFile mapped{builder_.Add(Module{Id(row.filename()), Id(row.build_id())}),
                      FrameKind::kNative, row.memory_start() - row.file_offset()};
    for (size_t kind = 1; kind < std::size(kFrameKindNames); ++kind) {
      if (Text(row.filename()).starts_with(fmt::format("[{}", kFrameKindNames[kind]))) {
        mapped.kind = static_cast<FrameKind>(kind);
      }
    }
    mappings_[row.id()] = mapped;
    return absl::OkStatus();
  }

  absl::Status AddFunction(const pprof::Function& row) {
    const auto [named, is_new] =
        named_.try_emplace(row.name() != 0 ? row.name() : row.system_name());
    if (is_new) named->second = ImportedFrame(std::string(Text(named->first)), builder_);
    Frame& frame = functions_[row.id()] = named->second;
    frame.file = Id(row.filename());
    return absl::OkStatus();
  }

  absl::Status AddLocation(const pprof::Location& row) {
    const auto mapping = mappings_.find(row.mapping_id());
    const MappedFile mapped = mapping == mappings_.end() ? MappedFile{} : mapping->second;
    std::vector<FrameId>& frames = locations_[row.id()];
    frames.clear();
    for (int i = std::max(row.line_size(), 1) - 1; i >= 0; --i) {
      Frame frame;
      if (i < row.line_size() && row.line(i).function_id() != 0) {
        PERFD_ASSIGN(const Frame* function,
                     RowOf(functions_, row.line(i).function_id(), "function"));
        frame = *function;
        frame.line = std::clamp<int64_t>(row.line(i).line(), 0, UINT32_MAX);
      }
      frame.module = mapped.module;
      frame.kind = std::max(frame.kind, mapped.kind);
      if (frame.kind == FrameKind::kNative) frame.offset = row.address() - mapped.bias;
      frame.inlined = !frames.empty();
      frames.push_back(builder_.Add(frame));
    }
    rows_ += frames.size() - 1;
    return absl::OkStatus();
  }

  absl::Status AddSample(const pprof::Sample& row) {
    if (row.value_size() != heading_.sample_type_size()) {
      return absl::DataLossError("a sample's values do not match the sample types");
    }
    const int64_t value = column_ ? row.value(*column_) : 0;
    if (value < 0 || (value > 0 && value >= kMaxImportedNs / value_ns_)) return BadValue(value);
    const auto has_event = [&](const EventColumn& it) { return row.value(it.column) != 0; };
    if (value == 0 && std::ranges::none_of(events_, has_event)) return absl::OkStatus();
    Site site = usual_site_;
    const ThreadId thread = ReadLabels(row, site);
    for (auto id = row.location_id().rbegin(); id != row.location_id().rend(); ++id) {
      PERFD_TRY(Descend(*id, site));
    }
    const SiteId id = builder_.Add(site);
    for (const EventColumn& event : events_)
      PERFD_TRY(AddEvent(event, row.value(event.column), thread, id));
    if (value == 0) return absl::OkStatus();
    return totals_.Add(TotalOfPeriods(builder_.tables(), thread, id, TotalNs{value} * value_ns_,
                                      batch_.health.period_ns));
  }

  static absl::Status BadValue(int64_t value) {
    return absl::OutOfRangeError(fmt::format("the value {} is negative or too large", value));
  }

  absl::Status AddEvent(const EventColumn& event, int64_t value, ThreadId thread, SiteId site) {
    if (value == 0) return absl::OkStatus();
    const auto [place, is_new] =
        event_rows_.try_emplace({event.type, thread, site}, batch_.events.size());
    if (is_new) {
      batch_.events.push_back({event.type, thread, site});
      ++rows_;
    }
    int64_t& amount = batch_.events[place->second].amount;
    if (value < 0 || value > (kMaxEventAmount - amount) / event.scale) return BadValue(value);
    amount += value * event.scale;
    return absl::OkStatus();
  }

  absl::Status Descend(uint64_t location, Site& site) {
    PERFD_ASSIGN(const std::vector<FrameId>* frames, RowOf(locations_, location, "location"));
    const Tables& tables = builder_.tables();
    if (frames->size() == 1) {
      if (site.stack != StackId{} ||
          !ReadMarkerLabel(tables[tables[frames->front()].function], site)) {
        site.stack = builder_.Add(Stack{site.stack, frames->front()});
      }
      return totals_.CheckSize(rows_);
    }
    // Remembered, or a few bytes of input could each cost a long run of inlined frames.
    const auto [known, is_new] = descents_.try_emplace({site.stack, location}, site.stack);
    if (is_new) {
      for (const FrameId frame : *frames) known->second = builder_.Add(Stack{known->second, frame});
    }
    site.stack = known->second;
    return totals_.CheckSize(rows_);
  }

  ThreadId ReadLabels(const pprof::Sample& row, Site& site) {
    if (row.label().empty()) return {};
    Process process;
    Thread thread;
    StringId state{};
    StringId reason{};
    const std::pair<std::string_view, StringId*> texts[] = {
        {"state", &state},           {"reason", &reason},        {"detail", &site.detail},
        {"host", &process.host},     {"process", &process.name}, {"thread", &thread.name},
        {"cgroup", &process.cgroup}, {"unit", &process.unit},    {"container", &process.container}};
    std::map<std::string_view, std::pair<StringId, StringId>> others;
    for (const pprof::Label& label : row.label()) {
      const std::string& key = Text(label.key());
      const auto* known = std::ranges::find(texts, key, [](auto& text) { return text.first; });
      if (label.str() == 0) {
        if (key == "pid") process.pid = std::clamp<int64_t>(label.num(), 0, INT32_MAX);
        if (key == "tid") thread.tid = std::clamp<int64_t>(label.num(), 0, INT32_MAX);
      } else if (known != std::end(texts) && *known->second == StringId{}) {
        *known->second = Id(label.str());
      } else {
        others[key] = {Id(label.key()), Id(label.str())};
      }
    }
    for (const auto& [key, label] : others) process.labels.push_back(label);
    const Tables& tables = builder_.tables();
    ReadStateLabel(fmt::format("{:.20}: {:.20}", tables[state], tables[reason]), site, builder_);
    thread.process = builder_.Add(process);
    return builder_.Add(thread);
  }

  std::string_view file_;
  int64_t count_ns_;
  TableBuilder& builder_;
  ImportedTotals totals_;
  size_t rows_ = 0;
  bool bad_string_ = false;

  pprof::Profile heading_;
  std::optional<int> column_;  // of time
  std::vector<EventColumn> events_;
  absl::flat_hash_map<std::tuple<EventTypeId, ThreadId, SiteId>, size_t> event_rows_;
  int64_t value_ns_ = 0;
  Site usual_site_;
  std::vector<StringId> strings_;
  absl::flat_hash_map<uint64_t, Frame> named_;  // by string index
  absl::flat_hash_map<uint64_t, MappedFile> mappings_;
  absl::flat_hash_map<uint64_t, Frame> functions_;
  absl::flat_hash_map<uint64_t, std::vector<FrameId>> locations_;  // outermost first
  absl::flat_hash_map<std::pair<StackId, uint64_t>, StackId> descents_;
  Batch batch_;
};

}  // namespace

absl::StatusOr<Batch> ReadPprof(const ImportedFile& file, TableBuilder& builder) {
  return PprofParser(file, builder).Parse();
}

}  // namespace perfd
