"""A JIT compiler that puts one function after another at the same address, and keeps a jitdump."""

import ctypes
import mmap
import os
import struct
import sys
import time

# push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
COUNT_DOWN = bytes.fromhex("55 4889e5 48ffcf 75fb 5d c3")

CODE = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
if sys.argv[1:] == ["memfd"]:
    file = os.memfd_create("code")
    os.ftruncate(file, 4096)
    memory = mmap.mmap(file, 4096, mmap.MAP_SHARED, CODE)
else:
    memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, CODE)
address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
dump = open(f"jit-{os.getpid()}.dump", "w+b", buffering=0)
dump.write(struct.pack("6I2Q", 0x4A695444, 1, 40, 62, 0, os.getpid(), time.monotonic_ns(), 0))
announcement = mmap.mmap(dump.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)


def run(name):
    memory[: len(COUNT_DOWN)] = COUNT_DOWN
    body = struct.pack("2I4Q", os.getpid(), os.getpid(), address, address, len(COUNT_DOWN), 0)
    body += name + b"\0" + COUNT_DOWN
    dump.write(struct.pack("2IQ", 0, 16 + len(body), time.monotonic_ns()) + body)
    end = time.thread_time() + 0.01
    while time.thread_time() < end:
        ctypes.CFUNCTYPE(None, ctypes.c_long)(address)(1_000_000)


def even():
    run(b"compiled_even")


def odd():
    run(b"compiled_odd")


for _ in range(20):
    even()
    odd()
