// usage: indexer rounds|lopsided|phases|threads|throttled|emit|absorb
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "plant.h"

#define STEP __attribute__((noipa)) static void

enum { kRounds = 400, kSlots = 1 << 20 };
static unsigned slots[kSlots];
static char block[1 << 15];
static volatile unsigned sink;
static pthread_barrier_t barrier;

STEP HashTerms(int count) {
  unsigned hash = sink;
  for (int i = 0; i < count; ++i) hash = (hash ^ i) * 16777619;
  sink = hash;
}

STEP ProbeSlots(int count) {
  unsigned at = sink;
  for (int i = 0; i < count; ++i) {
    at = at * 1664525 + 1013904223;
    slots[at >> 12] += i;
  }
  sink = at;
}

STEP ScoreTerms(int count) {
  unsigned a = 1, b = 2, c = 3;
  for (int i = 0; i < count; ++i) a += i ^ b, b += i >> 3, c ^= a + i;
  sink = a + b + c;
}

STEP AwaitQuota(void) { usleep(2000); }

static void* ProbeInStep(void* unused) {
  for (int i = 0; i < kRounds; ++i) {
    ProbeSlots(200000);
    pthread_barrier_wait(&barrier);
  }
  return unused;
}

static void Threads(void) {
  pthread_t helper;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&helper, NULL, ProbeInStep, NULL);
  for (int i = 0; i < kRounds; ++i) {
    HashTerms(1200000);
    PLANT(ScoreTerms(1000000));
    pthread_barrier_wait(&barrier);
  }
  pthread_join(helper, NULL);
}

static void Round(const char* mode) {
  if (!strcmp(mode, "rounds")) {
    HashTerms(800000);
    ProbeSlots(300000);
    PLANT(ScoreTerms(800000));
  } else if (!strcmp(mode, "lopsided")) {
    PLANT(HashTerms(1400000));
    ScoreTerms(1200000);
  } else if (!strcmp(mode, "throttled")) {
    HashTerms(600000);
    PLANT(AwaitQuota());
  } else if (!strcmp(mode, "emit")) {
    ProbeSlots(200000);
    if (fwrite(block, sizeof block, 1, stdout) != 1) exit(1);
  } else if (!strcmp(mode, "absorb")) {
    if (fread(block, sizeof block, 1, stdin) != 1) exit(1);
    HashTerms(1400000);
    PLANT(ScoreTerms(800000));
  } else {
    exit(2);
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (!strcmp(argv[1], "threads")) {
    Threads();
  } else if (!strcmp(argv[1], "phases")) {
    for (int i = 0; i < kRounds; ++i) HashTerms(800000);
    for (int i = 0; i < kRounds; ++i) ProbeSlots(300000);
    for (int i = 0; i < kRounds; ++i) PLANT(ScoreTerms(800000));
  } else {
    for (int i = 0; i < kRounds; ++i) Round(argv[1]);
  }
}
