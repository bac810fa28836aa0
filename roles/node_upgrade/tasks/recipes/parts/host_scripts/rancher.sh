# K3s and RKE2.

# node_type SERVER-UNIT. A server that runs only etcd lacks the control-plane label, and is no agent.
node_type() {
  if [ "$CONTROL_PLANE" = true ] || [ "$ETCD" = true ]; then
    echo server
  else
    case $(unit_property "$1" UnitFileState) in enabled*) echo server ;; *) echo agent ;; esac
  fi
}

# An agent may be three minor versions behind, and catch up at once.
check_rancher() {
  [ "$1" = agent ] || refuse_skipped_minor
  require_unit "$2"
}

architecture() {
  case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    armv7l) echo arm ;;
    s390x) echo s390x ;;
    *) fail "There is no release for the architecture $(uname -m)." ;;
  esac
}

require_release() {
  local said
  said=$("$1" --version)
  case $said in
    *" v$VERSION "*) ;;
    *) fail "$1 should be at v$VERSION, and says: $said" ;;
  esac
}

# survey_k3s and survey_rke2 check the installation, and describe it in lines of NAME=VALUE.
survey_k3s() {
  local type unit arch
  "$K3S" --version >/dev/null || fail "K3s is not installed as $K3S. Set slipway_k3s_binary."
  type=$(node_type k3s)
  if [ "$type" = server ]; then unit=${K3S_SERVICE:-k3s}; else unit=${K3S_SERVICE:-k3s-agent}; fi
  check_rancher "$type" "$unit"
  arch=$(architecture)
  printf '%s\n' "unit=$unit" "arch=$arch"
}

check_k3s_room() { require_room "$FREE_SPACE" "${K3S%/*}" "$ROOT/var/lib/rancher"; }

replace_k3s() {
  chmod 755 "$K3S.download"
  require_release "$K3S.download"
  # On a second try, the one that was kept is still the old one.
  if ! (require_release "$K3S") 2>/dev/null; then
    cp -p "$K3S" "$K3S.previous.part"
    mv -f "$K3S.previous.part" "$K3S.previous"
  fi
  mv -f "$K3S.download" "$K3S"
  # A renamed file keeps its SELinux label, and K3s needs its own.
  if has restorecon; then restorecon "$K3S" || fail "$K3S cannot be labelled. $(where_old_k3s_is)"; fi
  where_old_k3s_is
}

where_old_k3s_is() { [ ! -f "$K3S.previous" ] || echo "The old binary is kept as $K3S.previous."; }

restart_k3s() { restart_unit "$1" "$(where_old_k3s_is)"; }

# data_folder k3s|rke2
data_folder() {
  local named
  named=$({
    cat "$ROOT/etc/rancher/$1/config.yaml" "$ROOT/etc/rancher/$1"/config.yaml.d/*.yaml
    unit_property "${K3S_SERVICE:-$1}" ExecStart
  } 2>/dev/null | tr -d "\r\"'" | sed -n -E 's,(^data-dir: *|.* (--data-dir|-d)[= ])(/[^ ]*).*,\3,p' | tail -n 1)
  echo "$ROOT${named:-/var/lib/rancher/$1}"
}

# The one that the unit runs: sudo's PATH may lack it, and a host may have two.
rke2_binary() {
  local path
  path=$(unit_property "rke2-$(node_type rke2-server)" ExecStart | sed -n 's/^{ path=\([^ ]*\/rke2\) .*/\1/p')
  if [ -n "$path" ]; then echo "$path"; else command -v rke2 || fail "RKE2's program was not found."; fi
}

survey_rke2() {
  local type binary arch method=tar
  type=$(node_type rke2-server)
  check_rancher "$type" "rke2-$type"
  binary=$(rke2_binary)
  arch=$(architecture)
  # Left to itself, the install script takes RPMs wherever yum exists.
  if has rpm && rpm -q rke2-common >/dev/null; then method=rpm; fi
  printf '%s\n' "type=$type" "arch=$arch" "method=$method" "prefix=${binary%/bin/rke2}"
}

check_rke2_room() { require_room "$FREE_SPACE" "$(rke2_binary)" "$ROOT/var/cache" "$ROOT/var/lib/rancher"; }

require_rke2_release() { require_release "$(rke2_binary)"; }

# The script may have installed to another place than the unit runs from.
restart_rke2() {
  systemctl daemon-reload
  require_rke2_release
  restart_unit "rke2-$1"
}
