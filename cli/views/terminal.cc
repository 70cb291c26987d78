#include "cli/views/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/text/columns.h"

namespace perfd {
namespace {

constexpr size_t kColumnGap = 2;
constexpr size_t kNarrowestColumn = 16;

std::string Fitted(const std::string& text, Fit fit, size_t columns) {
  if (fit != Fit::kName) return KeepStart(text, columns);
  const size_t indent = std::min(text.find_first_not_of(' '), text.size());
  return std::string(indent, ' ') +
         ShortName(text.substr(indent), std::max(columns, indent + kNarrowestColumn) - indent);
}

}  // namespace

Ink InkOf(State state) {
  constexpr Ink kInks[] = {Ink::kGreen, Ink::kYellow, Ink::kBlue, Ink::kMagenta};
  return kInks[Index(state)];
}

Terminal Terminal::OfStdout() {
  Terminal terminal;
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  terminal.colour =
      isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  std::from_chars(variable("COLUMNS").begin(), variable("COLUMNS").end(), size.ws_col);
  if (size.ws_col != 0) terminal.columns = std::max<size_t>(size.ws_col, 60);
  return terminal;
}

std::string Terminal::Paint(std::string_view text, Ink ink) const {
  constexpr int kCodes[] = {0, 1, 2, 31, 32, 33, 94, 35};
  if (!colour || ink == Ink::kPlain || text.empty()) return Printable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[Index(ink)], Printable(text));
}

std::string Terminal::Paragraph(std::string_view text, Ink ink, size_t indent, size_t hang) const {
  const std::string printable = Printable(text);
  std::string margin(indent, ' ');
  std::string out;
  std::string line;
  for (const std::string_view word : Split(printable, ' ')) {
    if (!line.empty() && margin.size() + Columns(line) + 1 + Columns(word) > columns) {
      out += margin + Paint(std::exchange(line, {}), ink) + "\n";
      margin.assign(indent + hang, ' ');
    }
    line.append(line.empty() ? "" : " ").append(word);
  }
  return line.empty() ? out : out + margin + Paint(line, ink) + "\n";
}

TextTable::Cell::Cell(std::string_view text, Ink ink) : text(Printable(text)), ink(ink) {}

void TextTable::Heading(const std::vector<std::string>& titles) {
  std::vector<Cell> cells;
  cells.reserve(titles.size());
  for (const std::string& title : titles) cells.emplace_back(title, Ink::kDim);
  Add(std::move(cells));
}

std::vector<size_t> TextTable::Widths(const Terminal& terminal) const {
  std::vector<size_t> widths(fits_.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < row.cells.size(); ++i) {
      widths[i] = std::max(widths[i], Columns(row.cells[i].text));
    }
  }

  // The largest cap on the columns that can give way, at which the table fits.
  const auto capped = [&](size_t i, size_t cap) {
    return fits_[i] >= Fit::kName ? std::min(widths[i], cap) : widths[i];
  };
  size_t cap = terminal.columns;
  for (; cap > kNarrowestColumn; --cap) {
    size_t total = 0;
    for (size_t i = 0; i < widths.size(); ++i) {
      total += widths[i] == 0 ? 0 : capped(i, cap) + kColumnGap;
    }
    if (total <= terminal.columns + kColumnGap) break;
  }
  for (size_t i = 0; i < widths.size(); ++i) widths[i] = capped(i, cap);
  return widths;
}

std::string TextTable::RenderRow(const Row& row, const std::vector<size_t>& widths,
                                 const Terminal& terminal) const {
  std::string line;
  std::vector<size_t> starts{0};
  for (const size_t width : widths) {
    starts.push_back(starts.back() + (width == 0 ? 0 : width + kColumnGap));
  }
  size_t filled = row.cells.size();
  while (filled > 0 && row.cells[filled - 1].text.empty()) --filled;
  for (size_t i = 0; i < filled; ++i) {
    if (widths[i] == 0) continue;
    // A row's last text may run on into the columns that it leaves empty.
    const size_t room = i + 1 == filled ? starts.back() - starts[i] - kColumnGap : widths[i];
    const std::string text = Fitted(row.cells[i].text, fits_[i], room);
    const size_t padding = widths[i] - std::min(Columns(text), widths[i]);
    line.append(fits_[i] == Fit::kRight ? padding : 0, ' ');
    line += terminal.Paint(text, row.cells[i].ink);
    line.append((fits_[i] == Fit::kRight ? 0 : padding) + kColumnGap, ' ');
  }
  line.erase(line.find_last_not_of(' ') + 1);
  line += '\n';
  for (const auto& [column, note] : row.notes) {
    const size_t indent = starts[column] + kColumnGap;
    line += terminal.Paragraph(note.text, note.ink, indent, kColumnGap);
  }
  return line;
}

std::string TextTable::Render(const Terminal& terminal) const {
  const std::vector<size_t> widths = Widths(terminal);
  std::string out;
  for (const Row& row : rows_) out += RenderRow(row, widths, terminal);
  return out;
}

std::string Percent(double share) {
  // Only all is 100%, and only none is 0%.
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share > 0.995 && share < 1) return FinePercent(std::min(share, 0.999));
  return share > 0 && share < 0.0095 ? FinePercent(share) : fmt::format("{:.0f}%", 100 * share);
}

std::string FinePercent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string Margin(const Weight& part, const Weight& whole) {
  const double points = 100 * ShareMargin(part, whole);
  if (points == 0) return {};
  return fmt::format("±{:.{}f}", std::max(points, 0.1), points < 9.95 ? 1 : 0);
}

std::string Bar(double share, size_t columns) {
  constexpr std::string_view kEighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const size_t eighths = std::lround(std::clamp(share, 0.0, 1.0) * columns * 8);
  std::string bar;
  for (size_t i = 0; i < eighths / 8; ++i) bar += "█";
  return bar.append(kEighths[eighths % 8]);
}

}  // namespace perfd
