// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the probes and the daemon share. Times are CLOCK_MONOTONIC nanoseconds.
#pragma once

#include <linux/types.h>

#include "bpf/page_records.h"
#include "bpf/script_records.h"

#ifdef __cplusplus
#define PERFD_ASSERT_SIZE(type, bytes) static_assert(sizeof(struct type) == (bytes))
#else
#define PERFD_ASSERT_SIZE(type, bytes) _Static_assert(sizeof(struct type) == (bytes), #type)
#endif

enum {
  PERFD_KERNEL_FRAMES = 127,
  PERFD_TEXT_BYTES = 512,
  PERFD_SYMBOL_BYTES = 192,
  PERFD_COMMAND_BYTES = 2048,
  PERFD_WAKER_STACK_BYTES = 32 << 10,  // interrupts are off while it is copied
  PERFD_EVENTS = 8,
  PERFD_SCALE_UNIT = 16,
  PERFD_HOME_ROUNDS = 2,
  // In an event's cookie, beside its number: the probe sees every occurrence.
  PERFD_EACH_OCCURRENCE = 1 << 8,
};

enum perfd_scope { PERFD_SCOPE_PIDS, PERFD_SCOPE_CGROUP, PERFD_SCOPE_ALL };

// Which argument of a system call says what it waits for.
enum perfd_subject {
  PERFD_SUBJECT_NONE,
  PERFD_SUBJECT_FD,           // the first is a descriptor
  PERFD_SUBJECT_PATH,         // the first is a path
  PERFD_SUBJECT_SECOND_PATH,  // as in openat
  PERFD_SUBJECT_POLLFD,       // the first is an array of pollfd, which counts if it has one entry
  PERFD_SUBJECT_MANY_FDS,     // select, epoll and the like
  PERFD_SUBJECT_FUTEX,        // its word, operation and expected value
};

// Who could trace a process, besides root.
struct perfd_owner {
  __u32 uid;  // 0 if nobody could
  __u32 gid;
};

// Fixed when the probes are loaded.
struct perfd_config {
  __u64 cgroup_id;
  __u32 scope;
  __u32 max_fork_depth;
  __u32 ring_bytes;  // of each
  __u16 rings;       // see bpf/ring.h
  __u16 cpus_per_ring;
  __u32 follows_cpus;  // see bpf/homes.h
  __u32 max_stack_bytes;
  __u32 from_exec;
  __u32 log_entries;     // of each CPU's wake-up log: a power of two, or 0 for no log
  __u32 commands;        // send each exec's arguments
  __u32 page_threshold;  // see perfd_page_draw
  __u32 huge_pages;
  __u16 thorough;  // sample each thread's first waits
  __u16 only_in_spans;
  struct perfd_owner owner;  // if there is one, only its processes are in scope
  __u32 notes_owners;
  __u32 unused;
  __u32 page_shift;
  __u32 address_bits;  // of user memory
  __u8 subjects[PERFD_SYSTEM_CALLS];
};
PERFD_ASSERT_SIZE(perfd_config, 592);

// How the scheduler is watched while its hooks work part-time: see bpf/part_time.h.
struct perfd_part_time {
  __u64 head_ns;        // how much of each wait the windows account for; 0 while full-time
  __u64 window_end_ns;  // no wait is drawn after it
  __u64 scale;          // what a wait in the window stands for, in PERFD_SCALE_UNITs
  __u64 density;        // how many samples the windows take in a period, in the same units
  __u64 delay_ns;       // what the hooks themselves add to a wait in a window
  __u64 claim_ns;       // a wait that a look finds this old is counted exactly
  __u64 look_ns;        // the time that the look under way stands for; 0 in any other sweep
  // Set by the look.
  __u64 copying_ns;
  __u64 outpaced;  // threads that it found waiting, and that had waited unseen since the last
};

// Changed by the daemon while the probes run.
struct perfd_settings {
  __u64 wait_period_ns;
  __u64 young_period_ns;  // the shortest, for a thread that has waited little so far
  __u64 event_period_ns;  // roughly, between two samples of an event on one CPU
  __u64 sweep_ns;         // the instant that the sweep under way reports on
  __u64 hooked_ns;        // when resume_hooked was last set
  struct perfd_part_time part_time;
  __u32 seeding;  // the sweep looks for the pids' threads and descendants
  __u32 last_sweep;
  __u32 switch_hooked;
  __u32 resume_hooked;  // without it, the scheduler's hooks do nothing even if they are attached
  __u32 wakers;
  __u32 sweep_runtime;  // whose walker is sweeping
  __u32 home_round;     // see bpf/homes.h
  // Set by the sweep.
  __u32 seeded;
  __u32 locks_given_up;
  __u32 awaits_lock;  // that is why it asks to visit a thread again
};
PERFD_ASSERT_SIZE(perfd_settings, 152);

// One for each CPU, on cache lines of its own.
struct perfd_meter {
  __u64 hook_ns;  // the scheduler hooks' arithmetic, estimated from one run in 61
  __u64 timer_ns;
  __u64 wait_ns;  // copying waits and wakers
  __u64 lost_stacks;
  __u64 lost_records;
  __u64 lost_threads;
  __u64 timing_since_ns;
  __s16 runs_until_timed;
  __u16 running_slot;  // see bpf/departures.h
  __u32 logged;        // entries ever written to this CPU's wake-up log, modulo 2^32
  __u64 faults;        // of every process, in scope or not
  __u64 fault_ns;      // copying their stacks
  __u64 occurrences;   // of the events that the probe sees each of
  __u64 dropped_events;
  __u64 quiet_region;  // see bpf/faults.h
  __u64 hook_runs;
  __u32 home_round;  // the latest in which a thread in scope was here
  __u32 unused[3];
};
PERFD_ASSERT_SIZE(perfd_meter, 128);

// An entry of the wake-up log: one thread's time off the CPU. It bypasses the ring, whose lock and
// headers would cost more than the rest of it.
struct perfd_wakeup {
  __u64 time_ns;  // when it became runnable
  __u64 blocked_ns;
  __u64 runnable_ns;
  __u32 serial;        // the low half
  __u32 waker_serial;  // 0 unless a thread in scope ended the wait
};
PERFD_ASSERT_SIZE(perfd_wakeup, 32);

enum perfd_record_type {
  PERFD_RUNNING,  // perfd_stack; it has run with no sample since wait.start_ns, unless that is 0
  PERFD_WAIT,     // perfd_stack, with `wait`
  PERFD_WAKER,    // perfd_stack, with `wakee`
  PERFD_WAITING,  // perfd_stack of a wait that goes on; a ledger or the wait's end follows
  PERFD_FAULT,    // perfd_stack, with `fault`
  PERFD_EVENT,    // perfd_stack, with `event`
  PERFD_LEDGER,   // perfd_ledger
  PERFD_CODE,     // perfd_code, which has no header but its type
  PERFD_SPAN,     // perfd_span
  PERFD_CALLER,   // perfd_caller
  PERFD_COMMAND,  // perfd_command
  PERFD_MAPPED,   // perfd_mapped, which has no header but its type
  PERFD_WAITED,   // perfd_waited
  PERFD_LAST_WITH_STACK = PERFD_EVENT,
};

// How every record starts.
struct perfd_header {
  __u32 type;
  __u32 flags;
  __u64 time_ns;
  __u64 serial;  // of the thread, within this capture. 0 for a waker out of scope.
  __u64 process_start_ns;
  __u64 start_stack;  // differs from one exec to the next; 0 without user memory
  __u64 cgroup_id;
  __u64 rss_pages;
  __u64 file_pages;  // of those
  __u32 pid;
  __u32 tid;
  __u32 parent_pid;
  __u32 program;             // a digest of its executable's inode
  struct perfd_owner owner;  // with config.notes_owners
  char thread_name[16];
  char process_name[16];
};
PERFD_ASSERT_SIZE(perfd_header, 120);

enum perfd_flags {
  // Stacks.
  PERFD_USER_STACK = 1 << 0,
  PERFD_STACK_LOST = 1 << 1,  // the ring was too full
  PERFD_32_BIT = 1 << 2,
  PERFD_IO_WAIT = 1 << 3,
  PERFD_THROTTLED = 1 << 4,
  PERFD_BLOCKED_EXACT = 1 << 5,
  PERFD_RUNNABLE_EXACT = 1 << 6,
  // Ledgers.
  PERFD_EXITING = 1 << 7,
  PERFD_GONE = 1 << 8,  // no record of this thread follows
  PERFD_PROCESS_GONE = 1 << 9,
  PERFD_STACK_SENT = 1 << 10,     // the open wait is that of the thread's latest PERFD_WAITING
  PERFD_URGENT = 1 << 11,         // a stack that wakes the daemon
  PERFD_MEMORY_LOCKED = 1 << 12,  // the sweep could not read the process's memory
  PERFD_SWAPPED_OUT = 1 << 13,    // the sweep read zeros in place of a page
  PERFD_OUTSIDE_SPANS = 1 << 15,  // a sample that was to have no stack
  // Any header.
  PERFD_FORKED = 1 << 16,  // the process has not called exec since
  PERFD_OOM_KILLED = 1 << 17,
};

// Time off the CPU: blocked first, then runnable.
struct perfd_wait {
  __u64 start_ns;
  __u64 blocked_ns;
  __u64 runnable_ns;
};

// What a wait counts for. A weight is 0 if that part was not drawn.
struct perfd_drawn_wait {
  struct perfd_wait wait;
  __u64 blocked_weight_ns;
  __u64 runnable_weight_ns;
};

// The end of the wait of the thread's latest PERFD_WAITING. Stalled threads wake together, and
// their stacks would fill the ring if they were copied again.
struct perfd_waited {
  struct perfd_header header;
  struct perfd_drawn_wait drawn;
};

struct perfd_totals {
  __u64 running_ns;
  __u64 runnable_ns;
  __u64 blocked_ns;
  __u64 lost_ns;
};

struct perfd_counters {
  __u64 cpu_ns;
  __u64 voluntary_switches;
  __u64 involuntary_switches;
  __u64 minor_faults;
  __u64 major_faults;
  __u64 read_bytes;
  __u64 written_bytes;
};

// A thread's ledger from its entry into scope until header.time_ns.
struct perfd_ledger {
  struct perfd_header header;
  struct perfd_totals totals;
  struct perfd_counters counters;
  struct perfd_wait open_wait;  // included in the totals
  __u32 creator_serial;         // the low half, or 0
  __u32 own_tid;                // in its own PID namespace, as its locks name it
};
PERFD_ASSERT_SIZE(perfd_ledger, 240);

// The arguments of a program that has just started, each ending in NUL.
struct perfd_command {
  struct perfd_header header;
  __u32 uid;
  __u32 bytes;  // of them all, which may be more than fit
  char text[PERFD_COMMAND_BYTES];
};
PERFD_ASSERT_SIZE(perfd_command, 128 + PERFD_COMMAND_BYTES);

enum perfd_target_kind {
  PERFD_TARGET_NONE,
  PERFD_TARGET_PATH,       // text: an absolute path, as the program passed it
  PERFD_TARGET_FILE,       // text: the names from the file up to its root, each ending in NUL
  PERFD_TARGET_DEEP_FILE,  // the same, short of the root
  PERFD_TARGET_SOCKET,     // text: a Unix socket's address
};

// What a blocked system call refers to.
struct perfd_target {
  __u16 kind;
  __u16 mode;  // the inode's
  __u16 family;
  __u16 port;  // the peer's, or a listener's own
  __u32 file_system_magic;
  __u16 listening;
  __u16 accepted;  // the peer made the connection
  __u64 inode;
  __u64 owner_word;  // of a futex, where glibc or the kernel would keep its owner's tid
  __u8 address[16];
};

// The answer to a question about one descriptor of a process.
struct perfd_descriptor {
  __u32 fd;
  __u32 text_bytes;
  struct perfd_target target;
  char text[112];
};

struct perfd_event {
  __u64 number;  // among the capture's
  __u64 amount;  // that the sample stands for
};

struct perfd_range {
  __u64 address;
  __u32 bytes;
  __u16 capped;
  __u16 fiber;  // neither the thread's own stack, nor a signal stack or a goroutine's
};

// Followed by kernel_bytes of return addresses, text_bytes padded to 8, the script's frames, and
// the two ranges' bytes.
struct perfd_stack {
  struct perfd_header header;
  struct perfd_wait wait;
  __u64 blocked_weight_ns;  // 0 if that part was not drawn
  __u64 runnable_weight_ns;
  __u64 wakee;                       // its serial
  __s64 system_call;                 // negative outside one
  __u64 registers[PERFD_REGISTERS];  // the user's, in DWARF's order
  struct perfd_range stack;
  struct perfd_range other_stack;  // where the callers go on
  // Where the goroutine left its own stack, or 0.
  __u64 goroutine_sp, goroutine_pc, goroutine_link;
  union {
    struct perfd_target target;
    struct perfd_fault fault;
    struct perfd_event event;
  };
  struct perfd_script script;
  __u32 kernel_bytes;
  __u32 text_bytes;
};
PERFD_ASSERT_SIZE(perfd_stack, 320 + 8 * PERFD_REGISTERS);
