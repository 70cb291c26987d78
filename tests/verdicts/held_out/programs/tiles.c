// usage: tiles frames|passes|locked|remote|source|filter
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "plant.h"

#define STAGE __attribute__((noipa)) static void

enum { kFrames = 300, kPixels = 1 << 16 };
static unsigned char tile[kPixels];
static float light[kPixels];
static volatile unsigned checksum;
static pthread_mutex_t atlas = PTHREAD_MUTEX_INITIALIZER;

STAGE Shade(void) {
  for (int i = 0; i < kPixels; ++i) light[i] = sinf(i * 0.01f) * sqrtf(tile[i] + i);
}

STAGE Blur(void) {
  for (int pass = 0; pass < 8; ++pass) {
    for (int i = 1; i < kPixels - 1; ++i) tile[i] = (tile[i - 1] + tile[i + 1] + i) / 3;
  }
}

STAGE Checksum(void) {
  unsigned crc = checksum;
  for (int i = 0; i < kPixels; ++i) {
    crc ^= i;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  }
  checksum = crc;
}

STAGE FetchTile(void) { poll(NULL, 0, 2); }

static void* BlurUnderLock(void* unused) {
  for (int i = 0; i < kFrames; ++i) {
    pthread_mutex_lock(&atlas);
    Blur();
    pthread_mutex_unlock(&atlas);
  }
  return unused;
}

static void Locked(void) {
  pthread_t other;
  pthread_create(&other, NULL, BlurUnderLock, NULL);
  for (int i = 0; i < kFrames; ++i) {
    pthread_mutex_lock(&atlas);
    Shade();
    PLANT(Checksum());
    pthread_mutex_unlock(&atlas);
  }
  pthread_join(other, NULL);
}

static void Frame(const char* mode) {
  if (!strcmp(mode, "frames")) {
    PLANT(Shade());
    Blur();
    Checksum();
  } else if (!strcmp(mode, "remote")) {
    PLANT(FetchTile());
    Blur();
  } else if (!strcmp(mode, "source")) {
    Shade();
    PLANT(Blur());
    Checksum();
    if (fwrite(tile, sizeof tile, 1, stdout) != 1) exit(1);
  } else if (!strcmp(mode, "filter")) {
    if (fread(tile, sizeof tile, 1, stdin) != 1) exit(1);
    Checksum();
    if (fwrite(tile, sizeof tile, 1, stdout) != 1) exit(1);
  } else {
    exit(2);
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (!strcmp(argv[1], "locked")) {
    Locked();
  } else if (!strcmp(argv[1], "passes")) {
    for (int i = 0; i < kFrames; ++i) Blur();
    for (int i = 0; i < kFrames; ++i) Checksum();
    for (int i = 0; i < kFrames; ++i) PLANT(Shade());
  } else {
    for (int i = 0; i < kFrames; ++i) Frame(argv[1]);
  }
}
