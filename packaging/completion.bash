# shellcheck shell=bash
# Bash completion for perfd and perfd-ctl. It reads their --help, so it knows what they know.

# The words in the first column of one section of the help on standard input.
_perfd_section() {
  sed -n "/^$1:/,/^\$/s/^  \([^ ]\+\).*/\1/p" | tr ',' '\n'
}

# The choices that the help lists for an option, as in "--view VIEW   What to show: a, b NAME, c".
_perfd_choices() {
  sed -n "s/ NAME,/,/g; s/^  \([^ ]*,\)\?$1 [A-Z]\+ .*: \([a-z-]\+\(, [a-z-]\+\)\+\)\$/\2/p" | tr -d ','
}

_perfd() {
  local program=${COMP_WORDS[0]} current=$2 previous=$3 help commands command='' word words=''
  help=$("$program" --help 2>/dev/null)
  commands=$(_perfd_section Subcommands <<<"$help")
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $word == -- ]]; then
      [[ $previous != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
      return
    fi
    if [[ -z $command ]] && grep -qxF -- "$word" <<<"$commands"; then command=$word; fi
  done
  [[ -z $command ]] || help=$("$program" "$command" --help 2>/dev/null)

  if [[ $current == -* ]]; then
    words=$(_perfd_section Options <<<"$help")
  elif [[ $previous == -p || $previous =~ ^--(pid|scope-pid|live)$ ]]; then
    words=$(cd /proc && echo [0-9]*)
  elif [[ $previous =~ ^--[a-z-]+$ && $previous != --standalone ]]; then
    words=$(_perfd_choices "$previous" <<<"$help")
  elif [[ -z $command ]]; then
    words=$commands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _perfd perfd perfd-ctl
