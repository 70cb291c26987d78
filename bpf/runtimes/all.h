// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The runtimes whose frames the probes can walk. Each has a line in daemon/runtime/runtime.cc too.
#pragma once

#include "bpf/runtimes/node.h"
#include "bpf/runtimes/perl.h"
#include "bpf/runtimes/php.h"
#include "bpf/runtimes/python.h"
#include "bpf/runtimes/ruby.h"
