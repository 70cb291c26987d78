# shellcheck shell=bash
# serve COMMAND...: starts a service, and leaves the first line that it prints in $address.
serve() {
  rm -f address
  "$@" >address &
  until [[ -s address ]]; do sleep 0.05; done
  # shellcheck disable=SC2034 # the caller reads it
  address=$(<address)
  sleep 0.3
}
