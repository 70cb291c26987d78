/* SPDX-License-Identifier: Apache-2.0
 *
 * Marks the operations of a C or C++ program, for `perfd-ctl record` and `perfd-ctl diagnose`:
 *
 *   PERFD_SPAN_BEGIN("checkout", order->id);
 *   ...
 *   PERFD_SPAN_END("checkout", order->id);
 *
 * An end matches the begin in the same process, on any thread, that has the same name and id. The
 * first 63 bytes of the name count. The id is an integer or a pointer.
 *
 * A mark is a USDT probe, perfd:span_begin or perfd:span_end: a `nop` and an ELF note. There is
 * nothing to link. Define PERFD_NO_SPANS to leave marks out.
 */
#ifndef PERFD_SPAN_H
#define PERFD_SPAN_H

#define PERFD_SPAN_BEGIN(name, id) PERFD_MARK_("span_begin", name, id)
#define PERFD_SPAN_END(name, id) PERFD_MARK_("span_end", name, id)

#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__linux__) && defined(__GNUC__) && \
    !defined(PERFD_NO_SPANS)

/* The name and the id are where a function's first two arguments would be. */
#ifdef __x86_64__
#define PERFD_ARGUMENTS_ "8@%%rdi 8@%%rsi"
#define PERFD_MOVES_ ""
#define PERFD_OPERANDS_ "D"(perfd_name_), "S"(perfd_id_) : "memory"
#else
#define PERFD_ARGUMENTS_ "8@x0 8@x1"
#define PERFD_MOVES_ "mov x0, %0\nmov x1, %1\n"
#define PERFD_OPERANDS_ "r"(perfd_name_), "r"(perfd_id_) : "x0", "x1", "memory"
#endif

/* The note is SystemTap's, version 3: the addresses of the probe, of .stapsdt.base and of a
 * semaphore, then the provider, the probe's name and its arguments. "?" keeps the note in the
 * section group of an inline function. */
#define PERFD_MARK_(probe, name, id)                                                              \
  do {                                                                                            \
    const char* perfd_name_ = (name);                                                             \
    __UINT64_TYPE__ perfd_id_ = (__UINT64_TYPE__)(id);                                            \
    __asm__ __volatile__(PERFD_MOVES_                                                             \
                         "880: nop\n"                                                             \
                         ".pushsection .note.stapsdt, \"?\", @note\n"                             \
                         ".balign 4\n"                                                            \
                         ".long 8, 882f - 881f, 3\n"                                              \
                         ".asciz \"stapsdt\"\n"                                                   \
                         "881: .quad 880b, _.stapsdt.base, 0\n"                                   \
                         ".asciz \"perfd\", \"" probe "\", \"" PERFD_ARGUMENTS_                   \
                         "\"\n"                                                                   \
                         "882: .balign 4\n"                                                       \
                         ".popsection\n"                                                          \
                         ".ifndef _.stapsdt.base\n"                                               \
                         ".pushsection .stapsdt.base, \"aG\", @progbits, .stapsdt.base, comdat\n" \
                         ".weak _.stapsdt.base\n"                                                 \
                         ".hidden _.stapsdt.base\n"                                               \
                         "_.stapsdt.base: .byte 0\n"                                              \
                         ".popsection\n"                                                          \
                         ".endif\n"                                                               \
                         :                                                                        \
                         : PERFD_OPERANDS_);                                                      \
  } while (0)

#else
#define PERFD_MARK_(probe, name, id) ((void)(name), (void)(id))
#endif

#endif
