// The stages between the kernel's records and the ledger, fed by hand.

#include <linux/perf_event.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <cstring>

#include <gmock/gmock.h>

#include "daemon/capture/perf_records.h"
#include "daemon/capture/preconditions.h"
#include "daemon/collect/kernel_stack.h"
#include "daemon/collect/wait_cause.h"
#include "daemon/process/address_space.h"
#include "daemon/process/cgroup.h"
#include "daemon/process/moved_text.h"

namespace perfd {
namespace {

using namespace std::string_view_literals;

std::string CodeAt(const AddressSpace& space, uint64_t address, int64_t time_ns) {
  const Mapping* mapping = space.Find(address, time_ns);
  return mapping == nullptr
             ? ""
             : mapping->code->path + "+" + std::to_string(mapping->OffsetOf(address));
}

TEST(AddressSpace, EachInstantHasItsOwnMappings) {
  AddressSpace space;
  space.Add({100, 400, 0, std::make_shared<Code>(Code{"old"}), 10});
  space.Add({200, 300, 50, std::make_shared<Code>(Code{"new"}), 20});
  EXPECT_EQ(CodeAt(space, 250, 5), "");
  EXPECT_EQ(CodeAt(space, 250, 15), "old+150");
  EXPECT_EQ(CodeAt(space, 250, 25), "new+100");
  EXPECT_EQ(CodeAt(space, 300, 25), "old+200");
  EXPECT_EQ(CodeAt(space, 400, 25), "");
  EXPECT_EQ(CodeAt(space.At(15), 250, 99), "old+150");
  space.Forget(21);
  EXPECT_EQ(CodeAt(space, 250, 15), "");
}

TEST(Proc, MapsKeepOnlyCodeAndWholePaths) {
  const auto ranges =
      CodeRanges(ParseMaps("1000-2000 r--p 00000000 fe:01 77   /bin/a\n"
                           "2000-3000 r-xp 00001000 fe:01 77   /my apps/a (deleted)\n"
                           "5000-6000 rwxp 00000000 00:00 0 \n"),
                 nullptr);
  ASSERT_EQ(ranges.size(), 2U);
  EXPECT_EQ(ranges[0].file_offset, 0x1000U);
  EXPECT_EQ(ranges[0].identity.inode, 77U);
  EXPECT_EQ(ranges[0].path, "/my apps/a (deleted)");
  EXPECT_EQ(ranges[1].path, "");
}

TEST(Proc, OnlyCodeWhereAFilesOwnBelongsIsThatFiles) {
  const auto segments = [](const MappedRange&) {
    return std::vector<LoadSegment>{
        {0, 0, 0x800}, {0x1000, 0x1000, 0x2800, true}, {0x4000, 0x5000, 8}};
  };
  const auto ranges =
      CodeRanges(ParseMaps("9000-10000 rwxp 00000000 00:00 0\n"
                           "10000-11000 r--p 00000000 fe:01 77   /bin/a\n"
                           "11000-12000 r-xp 00001000 fe:01 77   /bin/a\n"
                           "12000-14000 r-xp 00000000 00:10 5    /anon_hugepage (deleted)\n"
                           "14000-15000 rwxp 00000000 00:00 0\n"
                           "15000-16000 rw-p 00004000 fe:01 77   /bin/a\n"),
                 segments);
  const auto is = [](const char* path, uint64_t offset) {
    return testing::AllOf(testing::Field(&MappedRange::path, path),
                          testing::Field(&MappedRange::file_offset, offset));
  };
  EXPECT_THAT(ranges, testing::ElementsAre(is("", 0), is("/bin/a", 0x1000), is("/bin/a", 0x2000),
                                           is("", 0)));
}

TEST(Proc, StatSurvivesAHostileName) {
  std::string stat = "41 (a) R (b) S";
  for (int field = 4; field <= 52; ++field) stat += " " + std::to_string(field);
  EXPECT_EQ(ParseStartStack(stat), 28U);
  EXPECT_EQ(ParseStartStack(""), 0U);
}

TEST(Cgroup, PathsGiveUnitsAndContainers) {
  const std::string id(64, 'a');
  EXPECT_EQ(UnitOf("/system.slice/postgresql@15-main.service/sub"), "postgresql@15-main.service");
  EXPECT_EQ(UnitOf("/"), "");
  for (const std::string& path : {"/docker/" + id, "/k.slice/cri-containerd-" + id + ".scope"}) {
    EXPECT_EQ(ContainerOf(path), id);
  }
  EXPECT_EQ(ContainerOf("/user.slice/session-12.scope"), "");
}

TEST(PerfRecords, ARecordThatWrapsAroundIsRead) {
  const struct {
    perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, bytes, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[8];
    uint32_t id_pid, id_tid;
    uint64_t time_ns;
  } record = {{PERF_RECORD_MMAP2, 0, sizeof(record)},
              41,
              43,
              0x1000,
              0x2000,
              0x500,
              8,
              1,
              77,
              3,
              5,
              2,
              "/bin/a",
              41,
              43,
              99};
  for (uint64_t tail = 1000; tail < 1000 + 128; tail += 8) {
    std::vector<std::byte> ring(128);
    for (size_t i = 0; i < sizeof(record); ++i) {
      ring[(tail + i) % ring.size()] = reinterpret_cast<const std::byte*>(&record)[i];
    }
    std::vector<ProcessEvent> events;
    ParsePerfRecords(ring, tail, tail + sizeof(record), events);
    ASSERT_EQ(events.size(), 1U);
    EXPECT_EQ(events[0].time_ns, 99);
    EXPECT_EQ(events[0].range.end, 0x3000U);
    EXPECT_EQ(events[0].range.identity, (FileIdentity{makedev(8, 1), 77, 3}));
    EXPECT_EQ(events[0].range.path, "/bin/a");
  }
}

// Innermost first.
WakerKind KindOf(const std::vector<std::string>& functions, bool in_scope) {
  KernelNamer namer([&](uint64_t address) { return functions.at(address / 0x10); });
  std::vector<uint64_t> addresses;
  for (size_t i = 0; i < functions.size(); ++i) addresses.push_back(0x10 * i + 8);
  return KindOfWaker(namer.Name(addresses, true), in_scope);
}

TEST(Wakers, ABystanderIsNeverBlamed) {
  EXPECT_EQ(KindOf({"hrtimer_wakeup", "asm_sysvec_apic_timer_interrupt"}, true), WakerKind::kTimer);
  EXPECT_EQ(KindOf({"net_rx_action", "__do_softirq"}, true), WakerKind::kNetwork);
  EXPECT_EQ(KindOf({"asm_common_interrupt"}, true), WakerKind::kInterrupt);
  EXPECT_EQ(KindOf({"process_backlog", "net_rx_action", "__do_softirq"}, true), WakerKind::kThread);
  EXPECT_EQ(KindOf({"kjournald2"}, false), WakerKind::kDisk);
  EXPECT_EQ(KindOf({"futex_wake"}, false), WakerKind::kOutOfScope);
}

TEST(Wakers, TheInnermostInterruptDecides) {
  EXPECT_EQ(KindOf({"hrtimer_wakeup", "asm_sysvec_apic_timer_interrupt", "blk_update_request",
                    "__do_softirq", "asm_common_interrupt"},
                   true),
            WakerKind::kTimer);
  EXPECT_EQ(
      KindOf({"blk_update_request", "asm_common_interrupt", "net_rx_action", "__do_softirq"}, true),
      WakerKind::kDisk);
}

TEST(Preconditions, OnlyKernelsThatCanHangAreRefused) {
  const auto hangs = [](const char* release, const char* version = "#1 SMP") {
    return HangsOnReadFromInterrupt(
        {.release = release, .version = version, .hardened_usercopy = true});
  };
  for (const char* release : {"6.1.0", "6.1.35", "6.2.16-generic", "6.3.9-arch1"}) {
    EXPECT_TRUE(hangs(release)) << release;
  }
  for (const char* release :
       {"6.1.36", "6.1.100", "6.3.10", "6.4.0", "6.12.3", "6.20.1", "7.1.0"}) {
    EXPECT_FALSE(hangs(release)) << release;
  }
  EXPECT_TRUE(hangs("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)"));
  EXPECT_FALSE(hangs("6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)"));
  EXPECT_FALSE(HangsOnReadFromInterrupt({.release = "6.1.0"}));
}

TEST(WaitCause, NamesFilesPeersAndMemory) {
  const perfd_stack file{.system_call = SYS_read, .target = {PERFD_TARGET_FILE, S_IFREG}};
  EXPECT_THAT(CauseOfWait(file, "shop.db\0srv\0"sv, 0),
              testing::FieldsAre(Reason::kDisk, "/srv/shop.db", WaitsFor{}, WaitKind{}));
  EXPECT_THAT(CauseOfWait(file, "", TraitsOf("try_to_free_mem_cgroup_pages")),
              testing::FieldsAre(Reason::kMemory, "reclaim", WaitsFor{}, WaitKind{}));
  perfd_stack socket{.system_call = SYS_read,
                     .target = {PERFD_TARGET_SOCKET, S_IFSOCK, AF_INET6, 5432}};
  socket.target.address[15] = 1;
  EXPECT_THAT(CauseOfWait(socket, "", 0),
              testing::FieldsAre(Reason::kNetwork, "[::1]:5432", WaitsFor{}, WaitKind::kHeldUp));
  socket.target.accepted = 1;
  EXPECT_EQ(CauseOfWait(socket, "", 0).kind, WaitKind::kForWork);
  EXPECT_EQ(CauseOfWait({.system_call = SYS_restart_syscall}, "", TraitsOf("do_nanosleep")).reason,
            Reason::kSleep);
}

TEST(KernelNamer, LeavesOutTheProbeAndTheCompilersSuffixes) {
  KernelNamer namer([](uint64_t address) {
    return address < 20 ? "bpf_trace_run1" : "ext4_sync_file.isra.0 [ext4]";
  });
  const uint64_t addresses[] = {10, 30};
  const KernelStack& stack = namer.Name(addresses, false);
  ASSERT_EQ(stack.functions.size(), 1U);
  EXPECT_EQ(stack.functions[0]->name, "ext4_sync_file");
  EXPECT_EQ(stack.functions[0]->module, "[ext4]");
}

}  // namespace
}  // namespace perfd
