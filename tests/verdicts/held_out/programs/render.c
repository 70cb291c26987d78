// Forks video and audio threads, joins them, and muxes. usage: VIDEO_MS AUDIO_MS AUDIO_THREADS
#include <pthread.h>

#include "work.h"

PLANTED void* encode_video(void* ms) {
  SPIN_MS(atof(ms));
  return NULL;
}

PLANTED void* encode_audio(void* ms) {
  SPIN_MS(atof(ms));
  return NULL;
}

PLANTED void mux(void) { SPIN_MS(150); }

int main(int argc, char** argv) {
  pthread_t threads[8];
  MUST(argc == 4 && atoi(argv[3]) < 8);
  const int count = 1 + atoi(argv[3]);
  pthread_create(&threads[0], NULL, encode_video, argv[1]);
  for (int i = 1; i < count; i++) pthread_create(&threads[i], NULL, encode_audio, argv[2]);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
  mux();
}
