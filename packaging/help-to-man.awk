# Turns a program's --help into the body of a man page. The variable `name` is the page's name.

function roff(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  return "\\&" text
}

NR == 1 {
  print ".SH NAME"
  sub(/\.$/, "")
  print name " \\- " substr(roff($0), 3)
  next
}

sub(/^Usage: /, "") {
  print ".SH SYNOPSIS"
  print roff($0)
  next
}

/^[A-Z][a-z]+:$/ {
  section = $0 == "Subcommands:" ? "COMMANDS" : $0 == "Positionals:" ? "ARGUMENTS" : "OPTIONS"
  print ".SH " section
  next
}

# An entry. Its text follows after two spaces, or on the next line.
/^  [^ ]/ {
  entry = substr($0, 3)
  gap = match(entry, /  +/)
  term = gap ? substr(entry, 1, gap - 1) : entry
  text = gap ? substr(entry, gap + RLENGTH) : ""
  sub(/,--/, ", --", term)
  print ".TP"
  print "\\fB" roff(term) "\\fR"
  if (text != "") print roff(text)
  if (section == "COMMANDS") print "(\\fB" name "\\-" term "\\fR(1))"
  next
}

sub(/^ +/, "") {
  print roff($0)
  next
}

NF > 0 {
  if (section != "NOTES") print ".SH NOTES"
  section = "NOTES"
  print roff($0)
}
