#include "cli/monitor/full_screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <absl/strings/str_replace.h>

#include "base/file.h"

namespace perfd {
namespace {

void ToTerminal(std::string_view text) { WriteAll(STDOUT_FILENO, text).IgnoreError(); }

}  // namespace

FullScreen::FullScreen() {
  if (termios keys{}; tcgetattr(STDIN_FILENO, &keys) == 0) {
    original_ = keys;
    keys.c_lflag &= ~(ICANON | ECHO);
    keys.c_cc[VMIN] = 0;
    keys.c_cc[VTIME] = 0;
    keys.c_cc[VSUSP] = _POSIX_VDISABLE;  // a stopped client is dropped by the daemon
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  }
  ToTerminal("\033[?1049h\033[?25l");
}

FullScreen::~FullScreen() {
  ToTerminal("\033[?25h\033[?1049l");
  if (original_.has_value()) tcsetattr(STDIN_FILENO, TCSAFLUSH, &*original_);
}

// One row and column are left, so that the screen never scrolls.
ScreenSize FullScreen::size() const {
  winsize window{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  if (window.ws_col < 2 || window.ws_row < 2) return {79, 23};
  return {window.ws_col - 1U, window.ws_row - 1U};
}

void FullScreen::Show(const std::string& lines) const {
  ToTerminal("\033[H" + absl::StrReplaceAll(lines, {{"\n", "\033[K\n"}}) + "\033[J");
}

int FullScreen::keyboard_fd() const { return original_.has_value() ? STDIN_FILENO : -1; }

bool FullScreen::QuitPressed() const {
  for (char key = 0; read(keyboard_fd(), &key, 1) == 1;) {
    if (key == 'q' || key == 'Q') return true;
  }
  return false;
}

}  // namespace perfd
