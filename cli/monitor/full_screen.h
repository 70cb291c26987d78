#pragma once

#include <termios.h>

#include <optional>
#include <string>

#include "cli/monitor/top_screen.h"

namespace perfd {

// Standard output's terminal, on its alternate screen and with keys read as they are pressed, for
// as long as this exists.
class FullScreen {
 public:
  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen();

  ScreenSize size() const;
  void Show(const std::string& lines) const;

  // Where keys come from, or -1.
  int keyboard_fd() const;
  // Reads the keys pressed so far, without waiting.
  bool QuitPressed() const;

 private:
  std::optional<termios> original_;
};

}  // namespace perfd
