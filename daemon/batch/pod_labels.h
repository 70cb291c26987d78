// Gives a batch's processes the labels of their pods. That waits for the batch's end, since the
// kubelet names a container only after it has started.
#pragma once

#include "daemon/object/background.h"
#include "daemon/process/pods.h"
#include "proto/tables.h"

namespace perfd {

// Reads the names again if the batch has a pod or container that they lack.
void RefreshPodNames(PodNames& names, const Tables& tables, Background& background);

// The labels that a process has already come first.
class PodLabeller : public TableImporter {
 public:
  PodLabeller(const Tables& from, TableBuilder& to, const PodNames& names)
      : TableImporter(from, to), names_(names) {}

 private:
  Process ImportedProcess(Process row) override;

  const PodNames& names_;
};

}  // namespace perfd
