// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Describes a socket or pipe that a task waits for. The daemon asks through an iterator over one
// thread, since nothing in /proc gives a socket's peer without listing every socket.
#pragma once

#include "bpf/target.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} asked_fd SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct scratch);
} fd_scratch SEC(".maps");

SEC("iter/task")
int describe_asked_fd(struct bpf_iter__task* ctx) {
  __u32 zero = 0;
  struct task_struct* task = ctx->task;
  __u32* asked = bpf_map_lookup_elem(&asked_fd, &zero);
  struct scratch* scratch = bpf_map_lookup_elem(&fd_scratch, &zero);
  if (!task || !asked || !scratch) return 0;
  struct perfd_descriptor answer = {.fd = *asked};
  scratch->record.target = answer.target;
  scratch->record.text_bytes = 0;
  describe_fd(scratch, task, answer.fd);
  answer.target = scratch->record.target;
  answer.text_bytes = scratch->record.text_bytes;
  __builtin_memcpy(answer.text, scratch->text, sizeof(answer.text));
  bpf_seq_write(ctx->meta->seq, &answer, sizeof(answer));
  return 0;
}
