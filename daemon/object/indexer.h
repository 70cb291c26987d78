// Decides which programs get a NameIndex, and builds those one at a time. Thread-safe.
#pragma once

#include <deque>
#include <functional>

#include "daemon/object/helper_pool.h"
#include "daemon/object/index_job.h"

namespace perfd {

class ObjectFile;

class Indexer {
 public:
  using Prepare = std::function<absl::StatusOr<HelperFile>(HelperProcess&, ObjectFile&)>;

  // `digests` must outlive this. A builder is ended with each job, which frees its memory.
  Indexer(std::string folder, int64_t most_bytes, HelperPool& digests,
          std::function<std::unique_ptr<HelperProcess>()> make_builder, Prepare prepare);

  // Null if it has none. The first call for a file reads all of that file.
  std::shared_ptr<NameIndex> Find(ObjectFile& file);

  // Naming these offsets did that with the file's DWARF. A file is indexed if that was too large,
  // or has been opened before. It fails if a recent try to index the file did.
  absl::Status Note(ObjectFile& file, std::span<const uint64_t> offsets, DwarfUse use);

  // The path of the file that Work would read.
  std::optional<std::string> next() const;
  // Whether a file has waited for so long that Work would let go of it.
  bool has_abandoned() const;
  // Stops after the step in which it has used that much CPU time.
  void Work(int64_t cpu_ns);

  HelperProcess::Usage usage() const;

 private:
  struct Wanted {
    std::shared_ptr<ObjectFile> file;
    std::vector<uint64_t> offsets;
    int64_t asked_ns = 0;

    bool is_abandoned() const;
  };
  struct Past {
    int openings = 0;
    absl::Status failure;
    int64_t failed_ns = 0;
  };

  absl::StatusOr<uint64_t> DigestOf(ObjectFile& file, uint64_t seed);
  absl::StatusOr<bool> Step(const Wanted& wanted);
  void EndJob(const absl::Status& outcome);

  IndexFolder folder_;
  HelperPool& digests_;
  const std::function<std::unique_ptr<HelperProcess>()> make_builder_;
  const Prepare prepare_;

  std::mutex work_mutex_;  // held throughout Work, and guards `job_`
  std::optional<IndexJob> job_;

  mutable std::mutex mutex_;  // guards the rest; only Work changes `builder_`
  std::unique_ptr<HelperProcess> builder_;
  HelperProcess::Usage ended_;
  std::deque<Wanted> queue_;
  absl::flat_hash_map<std::string, Past> past_;  // by the index's name
};

}  // namespace perfd
