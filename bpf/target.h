// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The file or socket that a system call waits for, read now because it may soon be closed.
#pragma once

#include "bpf/futex.h"
#include "bpf/scratch.h"

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define AT_FDCWD (-100)
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define MAX_PATH_STEPS 48
#define OWNER_AFTER_NS 500000000  // a wait that ends sooner has usually got its lock

struct path_walk {
  struct scratch* scratch;
  struct dentry* dentry;
  struct mount* mount;
  struct fs_struct* fs;
};

static __always_inline struct mount* mount_of(struct vfsmount* part) {
  return (void*)part - bpf_core_field_offset(struct mount, mnt);
}

// Appends one name, or crosses one mount point.
static long climb_path(__u32 step, struct path_walk* walk) {
  struct perfd_stack* record = &walk->scratch->record;
  struct dentry* dentry = walk->dentry;
  struct mount* mount = walk->mount;
  bool at_root;
  struct fs_struct* fs = walk->fs;
  if (dentry == BPF_CORE_READ(fs, root.dentry) && mount == mount_of(BPF_CORE_READ(fs, root.mnt))) {
    at_root = true;  // the process's own, so that a file has the path that it is opened by
  } else if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
    walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
    walk->mount = BPF_CORE_READ(mount, mnt_parent);
    at_root = walk->mount == mount;
  } else {
    __u64 used = record->text_bytes;
    if (used >= PERFD_TEXT_BYTES) return 1;
    long added = bpf_probe_read_kernel_str(walk->scratch->text + used, NAME_BYTES,
                                           BPF_CORE_READ(dentry, d_name.name));
    if (added < 0 || used + added > PERFD_TEXT_BYTES) return 1;
    record->text_bytes += added;
    walk->dentry = BPF_CORE_READ(dentry, d_parent);
    at_root = walk->dentry == dentry;  // a file with no path, such as "[eventfd]"
  }
  if (at_root) record->target.kind = PERFD_TARGET_FILE;
  return at_root;
}

// Appends the names from a file or directory up to the root.
static __noinline void describe_ancestry(struct scratch* scratch, struct task_struct* task,
                                         const struct path* path) {
  struct path_walk walk = {scratch, BPF_CORE_READ(path, dentry), mount_of(BPF_CORE_READ(path, mnt)),
                           BPF_CORE_READ(task, fs)};
  scratch->record.target.kind = PERFD_TARGET_DEEP_FILE;
  bpf_loop(MAX_PATH_STEPS, climb_path, &walk, 0);
}

static __always_inline void describe_unix_socket(struct scratch* scratch, struct unix_sock* sock) {
  if (!bpf_core_type_exists(struct unix_sock)) return;
  struct unix_sock* peer = (void*)BPF_CORE_READ(sock, peer);
  struct unix_address* address = BPF_CORE_READ(peer, addr);
  struct unix_address* own = BPF_CORE_READ(sock, addr);  // an accepted socket has its listener's
  scratch->record.target.accepted = own && !address;
  if (!address) address = own;
  __u64 bytes = BPF_CORE_READ(address, len) - sizeof(short);
  if (bytes > sizeof(struct sockaddr_un)) return;
  bpf_probe_read_kernel(scratch->text, bytes,
                        (void*)address + bpf_core_field_offset(address->name) + sizeof(short));
  scratch->record.text_bytes = bytes;
}

static __always_inline void describe_socket(struct scratch* scratch, struct socket* socket) {
  struct perfd_target* target = &scratch->record.target;
  struct sock_common* sock = (void*)BPF_CORE_READ(socket, sk);
  target->kind = PERFD_TARGET_SOCKET;
  target->family = BPF_CORE_READ(sock, skc_family);
  if (target->family == AF_UNIX) {
    describe_unix_socket(scratch, (void*)sock);
    return;
  }
  __u16 peer_port = __builtin_bswap16(BPF_CORE_READ(sock, skc_dport));
  target->listening = !peer_port;
  // An accepted socket starts as a copy of its listener, backlog and all.
  target->accepted = BPF_CORE_READ((struct sock*)sock, sk_max_ack_backlog) != 0;
  target->port = peer_port ? peer_port : BPF_CORE_READ(sock, skc_num);
  if (target->family == AF_INET) {
    *(__be32*)target->address =
        peer_port ? BPF_CORE_READ(sock, skc_daddr) : BPF_CORE_READ(sock, skc_rcv_saddr);
  } else if (target->family == AF_INET6 && bpf_core_field_exists(sock->skc_v6_daddr)) {
    __u64 offset = peer_port ? bpf_core_field_offset(sock->skc_v6_daddr)
                             : bpf_core_field_offset(sock->skc_v6_rcv_saddr);
    bpf_probe_read_kernel(target->address, sizeof(target->address), (void*)sock + offset);
  }
}

static __always_inline struct file* file_at(struct task_struct* task, __u32 fd) {
  struct fdtable* table = BPF_CORE_READ(task, files, fdt);
  struct file* file = NULL;
  if (fd < BPF_CORE_READ(table, max_fds)) {
    bpf_probe_read_kernel(&file, sizeof(void*), BPF_CORE_READ(table, fd) + fd);
  }
  return file;
}

// Gives the file's path, unless it is a socket.
static __always_inline const struct path* describe_fd(struct scratch* scratch,
                                                      struct task_struct* task, __u32 fd) {
  struct file* file = file_at(task, fd);
  if (!file) return NULL;

  struct perfd_target* target = &scratch->record.target;
  struct inode* inode = BPF_CORE_READ(file, f_inode);
  target->mode = BPF_CORE_READ(inode, i_mode);
  target->inode = BPF_CORE_READ(inode, i_ino);
  target->file_system_magic = BPF_CORE_READ(inode, i_sb, s_magic);
  if ((target->mode & S_IFMT) == S_IFSOCK) {
    describe_socket(scratch, BPF_CORE_READ(file, private_data));
    return NULL;
  }
  return &file->f_path;
}

// Gives the directory that the path starts from, if it is relative.
static __always_inline const struct path* describe_path(struct scratch* scratch,
                                                        struct task_struct* task, __u64 address,
                                                        int directory, struct task_struct* other) {
  long bytes = NAME_BYTES;
  if (!other) {
    bytes = bpf_probe_read_user_str(scratch->text, NAME_BYTES, (void*)address);
  } else {
    if (read_user(scratch->text, NAME_BYTES, address, other)) {
      // The name may be at the end of its mapping, as a program's arguments are.
      bytes = PAGE_SIZE - address % PAGE_SIZE;
      barrier_var(bytes);
      if ((__u64)bytes > NAME_BYTES || read_user(scratch->text, bytes, address, other)) return NULL;
    }
    bytes = bpf_probe_read_kernel_str(scratch->text, NAME_BYTES, scratch->text);
  }
  if (bytes < 0) return NULL;
  scratch->record.target.kind = PERFD_TARGET_PATH;
  scratch->record.text_bytes = bytes;
  if (scratch->text[0] == '/') return NULL;
  if (directory == AT_FDCWD) return &BPF_CORE_READ(task, fs)->pwd;
  struct file* file = file_at(task, directory);
  return file ? &file->f_path : NULL;
}

// The daemon keeps the word only if it is the id of a thread of that process.
static __always_inline void describe_futex(struct scratch* scratch, struct task_struct* other) {
  struct perfd_stack* record = &scratch->record;
  if (!other && record->wait.blocked_ns < OWNER_AFTER_NS) return;
  __u64 word = record->registers[PERFD_FIRST_ARGUMENT];
  switch (perfd_futex_of(record->registers)) {
    case PERFD_FUTEX_MUTEX:  // pthread_mutex_t's __owner
      word += 8;
      break;
    case PERFD_FUTEX_OTHER_LOCK:  // pthread_rwlock_t's __cur_writer, from either of its futexes
      word = (word & -8) + 16;
      break;
    case PERFD_FUTEX_INHERITING_LOCK:
      break;
    default:
      return;
  }
  read_user(&record->target.owner_word, sizeof(__u32), word, other);
}

// The registers have been read.
static __noinline void describe_target(struct scratch* scratch, struct task_struct* task,
                                       struct task_struct* other) {
  __u64 call = scratch->record.system_call;
  if (call >= PERFD_SYSTEM_CALLS) return;
  __u8 subject = config.subjects[call];
  __u64 first = FIRST_ARGUMENT(&scratch->user);
  __u64 second = SECOND_ARGUMENT(&scratch->user);
  __u32 fd = first;
  const struct path* path = NULL;
  if (subject == PERFD_SUBJECT_FUTEX) {
    describe_futex(scratch, other);
  } else if (subject == PERFD_SUBJECT_PATH || subject == PERFD_SUBJECT_SECOND_PATH) {
    bool at = subject == PERFD_SUBJECT_SECOND_PATH;
    path = describe_path(scratch, task, at ? second : first, at ? fd : AT_FDCWD, other);
  } else if (subject == PERFD_SUBJECT_FD || (subject == PERFD_SUBJECT_POLLFD && second == 1 &&
                                             read_user(&fd, sizeof(fd), first, other) == 0)) {
    path = describe_fd(scratch, task, fd);
  }
  if (path) describe_ancestry(scratch, task, path);
}
