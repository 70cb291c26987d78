# shellcheck shell=bash
# Functions for the cases' scripts.

# native NAME [FLAG...]: compiles NAME.c or NAME.cc.
native() {
  local name=$1 compiler=(gcc "$1.c")
  shift
  [[ -e $name.c ]] || compiler=(g++ -std=c++20 "$name.cc")
  "${compiler[@]}" -O1 -g -pthread -I"$PERFD_ROOT/packaging/include" -o "$name" "$@"
}

free_port() {
  perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1")->sockport'
}

# eventually COMMAND...: repeats it until it succeeds, for up to 10 s.
eventually() {
  for _ in {1..200}; do
    "$@" && return
    sleep 0.05
  done
  return 1
}

# log_lines COUNT: prints that many lines of a made-up access log.
log_lines() {
  perl -e 'srand 1;
    printf "%d GET /item/%d %d %d\n", $_, rand 9999, 200 + rand 5, rand 99999 for 1 .. shift' "$1"
}
