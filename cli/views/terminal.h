// Text for a terminal. Whatever takes untrusted text here makes it printable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/analysis/aggregate.h"

namespace perfd {

enum class Ink : uint8_t { kPlain, kBold, kDim, kRed, kGreen, kYellow, kBlue, kMagenta };
Ink InkOf(State state);

struct Terminal {
  size_t columns = 100;
  bool colour = false;

  static Terminal OfStdout();

  std::string Paint(std::string_view text, Ink ink) const;
  // Whole lines, broken between words. Those after the first are indented by `hang` more.
  std::string Paragraph(std::string_view text, Ink ink = Ink::kPlain, size_t indent = 0,
                        size_t hang = 0) const;
};

// How a column is aligned, and what it gives up when the table is too wide.
enum class Fit : uint8_t {
  kRight,  // a figure
  kLeft,   // text that stays whole
  kName,   // a function's name, after any indentation
  kKeepStart,
};

class TextTable {
 public:
  struct Cell {
    Cell(std::string_view text, Ink ink = Ink::kPlain);
    Cell(const std::string& text) : Cell(std::string_view(text)) {}
    Cell(const char* text) : Cell(std::string_view(text)) {}

    std::string text;
    Ink ink;
  };

  explicit TextTable(std::vector<Fit> fits) : fits_(std::move(fits)) {}

  void Heading(const std::vector<std::string>& titles);
  void Add(std::vector<Cell> cells) { rows_.push_back({std::move(cells), {}}); }
  // Text beneath the last row, which starts under a column and may run on past it.
  void Note(size_t column, Cell text) { rows_.back().notes.emplace_back(column, std::move(text)); }

  // Columns that are empty in every row are left out.
  std::string Render(const Terminal& terminal) const;

 private:
  struct Row {
    std::vector<Cell> cells;
    std::vector<std::pair<size_t, Cell>> notes;
  };
  std::vector<size_t> Widths(const Terminal& terminal) const;
  std::string RenderRow(const Row& row, const std::vector<size_t>& widths,
                        const Terminal& terminal) const;

  std::vector<Fit> fits_;
  std::vector<Row> rows_;
};

std::string Percent(double share);                            // "52%", "0.4%"
std::string FinePercent(double share);                        // "52.3%"
std::string Margin(const Weight& part, const Weight& whole);  // "±1.2"; empty if it is exact
std::string Bar(double share, size_t columns);

}  // namespace perfd
