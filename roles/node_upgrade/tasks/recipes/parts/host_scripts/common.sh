# What every recipe uses. Names in capitals are settings, from load.yml.
set -eu

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

# A preflight passes these lines on to the plan.
warn() { printf 'warning: %s\n' "$*"; }

# refuse NAME MESSAGE: fails, unless slipway_accept has it by its name, its node's, or both.
refuse() {
  local rest="$ACCEPT," item name
  while [ -n "$rest" ]; do
    item=$(printf '%s' "${rest%%,*}" | tr -d "][ \"'")
    rest=${rest#*,}
    [ "$item" != HostNotReady ] || item="$item:*"
    for name in "$1" "$NODE" "$NODE/$1"; do
      case HostNotReady:$name in $item) [ "${item%%:*}" != HostNotReady ] || { warn "$2" && return; } ;; esac
    done
  done
  fail "$2 To go ahead all the same, add HostNotReady:$1 to slipway_accept."
}

has() { command -v "$1" >/dev/null; }

now() { date +%s; }

# Sets $scratch to a folder that goes when the script ends.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# require_room MIB PATH...: a path need not exist yet.
require_room() {
  local needed="$1" path folder free
  shift
  for path; do
    folder=$path
    while [ ! -e "$folder" ]; do folder=$(dirname "$folder"); done
    free=$(df -Pk "$folder" | awk 'NR == 2 { print int($4 / 1024) }')
    [ "$free" -ge "$needed" ] ||
      fail "$path has $free MiB free, and needs $needed MiB. Make room, or lower slipway_free_space."
  done
}

unit_property() { systemctl show --property="$2" "$1" | sed -n "s/^$2=//p"; }

require_unit() {
  has systemctl || fail "This recipe needs systemd, and systemctl was not found."
  [ "$(unit_property "$1" LoadState)" = loaded ] || fail "systemd has no unit $1 that it can start."
}

# restart_unit UNIT [ADVICE]. The units of K3s and RKE2 have no time limit, so a plain restart can wait for ever.
restart_unit() {
  local deadline=$(($(now) + RESTART_TIMEOUT)) job state
  systemctl daemon-reload
  systemctl restart --no-block "$1" || fail "$1 cannot be restarted.${2:+ $2}"
  while :; do
    # Until the job is done, "active" may still be the old process.
    job=$(unit_property "$1" Job)
    state=$(unit_property "$1" ActiveState)
    if [ "${job:-0}" = 0 ]; then
      [ "$state" != active ] || return 0
      [ "$state" != failed ] || fail "$1 failed after its restart. See journalctl -u $1.${2:+ $2}"
    fi
    [ "$(now)" -lt "$deadline" ] ||
      fail "$1 has not restarted after $RESTART_TIMEOUT s (it is $state). See journalctl -u $1, or raise slipway_restart_timeout.${2:+ $2}"
    sleep 1
  done
}

minor_of() { echo "$1" | cut -d. -f2; }

refuse_skipped_minor() {
  [ -n "$KUBELET_VERSION" ] || return 0
  local next=$(($(minor_of "$KUBELET_VERSION") + 1))
  [ "$(minor_of "$VERSION")" -le "$next" ] ||
    fail "This node is at $KUBELET_VERSION, so v$VERSION would skip a minor version. Upgrade to 1.$next first."
}
