#!/bin/sh
# Prints what decides whether this host's node starts at a new version, and changes nothing.
# $1 stands for /, and $2 is the mount table. These files hold tokens and keys, so only names,
# booleans and certificates leave the host. Each line is PROGRAM KIND VALUE FILE.
ROOT=$1
TABLE=$2

# can_read PROGRAM FILE
can_read() {
  [ -f "$ROOT$2" ] || return 1
  [ -r "$ROOT$2" ] || { echo "$1 unread - $2" && return 1; }
}

uncommented() { tr -d '\r' <"$ROOT$1" | sed -e 's/^[[:space:]]*[#;].*//' -e 's/[[:space:]]#.*//'; }

# tell PROGRAM KIND FILE: each line of the input is a value.
tell() { LC_ALL=C sort -u | while read -r value; do echo "$1 $2 $value $3"; done; }

# Only feature gates have a capital first letter, on a command line and in a configuration alike.
switches() {
  uncommented "$2" | tr -d "\"'" | sed 's/fail-cgroupv1/failCgroupV1/; s/ *[:=] */=/g' |
    grep -oE '[A-Za-z0-9]+=(true|false)' | grep -E '^([A-Z]|failCgroupV1)' | tell "$1" switch "$2"
}

# K3s and RKE2 take the kubelet's flags as values of kubelet-arg, on the command line or in YAML.
flags_in() {
  case $1 in
    kubelet) grep -oE "(^|[ \"'=])--[a-z][a-z0-9_-]*" | sed 's/^.\{0,1\}--//' ;;
    *)
      awk '
        /^"?[a-z][^ ]*:/ { ours = /^"?kubelet-arg/; if (ours) sub(/^[^:]*: *\[?/, "- ") }
        ours { gsub(/^ *- |, +|",/, " @ ") }
        { gsub(/--kubelet-arg/, " @ "); printf "%s ", $0 }' |
        tr "\"'\\\\\t=" '     ' | grep -oE ' @ +(--)?[a-z][a-z0-9_-]*' | sed 's/.* -*//'
      ;;
  esac
}

# option NAME FILE...: the last value that the files give it.
option() {
  name=$1
  shift
  for one; do [ ! -r "$ROOT$one" ] || uncommented "$one"; done |
    grep -oE -- "${name}[= ]\"?/[^ \"']+" | sed 's,^[^/]*,,' | tail -n 1
}

# matching PATTERN...: the files, as the host names them.
matching() {
  for pattern; do
    for found in "$ROOT"$pattern; do [ ! -f "$found" ] || echo "${found#"$ROOT"}"; done
  done
}

# has PREFIX: whether a folder that is read below has such a name. It starts no process, which is most of the time.
has() {
  for folder in /etc /etc/default /etc/sysconfig /etc/rancher /var/lib /var/lib/rancher \
    /etc/systemd/system /usr/local/lib/systemd/system /usr/lib/systemd/system /lib/systemd/system; do
    for found in "$ROOT$folder/$1"*; do [ ! -e "$found" ] || return 0; done
  done
  return 1
}

# A unit's file or drop-in hides one of the same name in a later folder.
unit_files() {
  for folder in /etc /usr/local/lib /usr/lib /lib; do
    matching "$folder/systemd/system/$1.service" "$folder/systemd/system/$1.service.d/*.conf"
  done | awk '{ name = $0; sub(/.*\/system\//, "", name) } !seen[name]++'
}

# certificate FILE: PEM, or a kubeconfig that holds or names one.
certificate() {
  can_read kubelet "$1" || return 0
  named=$(sed -n 's/^ *client-certificate: *"\{0,1\}\([^"[:space:]]*\).*/\1/p' "$ROOT$1" | head -n 1)
  if [ -n "$named" ]; then
    case $named in /*) ;; *) named=${1%/*}/$named ;; esac
    [ -f "$ROOT$named" ] || echo "kubelet unread - $named"
    [ "$named" = "$1" ] || certificate "$named"
    return
  fi
  held=$(sed -n 's/^ *client-certificate-data: *//p' "$ROOT$1" | head -n 1 | tr -d "\r\"' ")
  if [ -n "$held" ]; then echo "$held" | base64 -d; else cat "$ROOT$1"; fi |
    awk '/END CERTIFICATE/ { print body; exit } within { body = body $1 } /BEGIN CERTIFICATE/ { within = 1 }' |
    tr -d '\r' | tell kubelet certificate "$1"
}

# settings PROGRAM FILES-WITH-FLAGS OTHER-FILES
settings() {
  for file in $2 $3; do
    can_read "$1" "$file" || continue
    echo "$1 read - $file"
    switches "$1" "$file"
  done
  for file in $2; do
    [ ! -r "$ROOT$file" ] || uncommented "$file" | flags_in "$1" | tell "$1" flag "$file"
  done
}

# shellcheck disable=SC2086 # Each list is split into its files.
survey_kubelet() {
  units=$(unit_files kubelet)
  files=$(for unit in $units; do uncommented "$unit"; done | sed -n 's/^ *EnvironmentFile *= *-\{0,1\}//p')
  [ -n "$files" ] || files="/var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet /etc/sysconfig/kubelet"
  files="$units $files"
  config=$(option --config $files)
  drop_ins=$(option --config-dir $files)
  kubeconfig=$(option --kubeconfig $files)
  # In the order in which they override each other.
  settings kubelet "" "${config:-/var/lib/kubelet/config.yaml} $([ -z "$drop_ins" ] || matching "$drop_ins/*.conf")"
  settings kubelet "$files" ""
  for manifest in $(matching "/etc/kubernetes/manifests/kube-*.yaml"); do
    ! can_read kubelet "$manifest" || switches kubelet "$manifest"
  done
  certificate "${kubeconfig:-/etc/kubernetes/kubelet.conf}"
  for name in ca apiserver apiserver-kubelet-client apiserver-etcd-client front-proxy-client etcd/ca etcd/server etcd/peer; do
    certificate "/etc/kubernetes/pki/$name.crt"
  done
  for name in admin controller-manager scheduler; do certificate "/etc/kubernetes/$name.conf"; done
}

survey_rancher() {
  data=/var/lib/rancher/$1
  settings "$1" "" "$(matching "$data/agent/etc/kubelet.conf.d/*.conf" | grep -v /00-)"
  settings "$1" "$(matching "/etc/rancher/$1/config.yaml" "/etc/rancher/$1/config.yaml.d/*.yaml") $(unit_files "$1*")" ""
  manifest=$data/agent/pod-manifests/etcd.yaml
  [ ! -r "$ROOT$manifest" ] ||
    sed -n 's/.*image:.*etcd:v\([0-9]*\.[0-9]*\.[0-9]*\).*/\1/p' "$ROOT$manifest" | tell "$1" etcd "$manifest"
}

[ -r "$TABLE" ] || TABLE=$ROOT/proc/self/mountinfo
[ ! -r "$TABLE" ] || awk '
  / \/sys\/fs\/cgroup / && / cgroup2 / { found = 2 }
  / \/sys\/fs\/cgroup\// && / cgroup / && !found { found = 1 }
  END { if (found) print "host cgroup", found, "-" }' "$TABLE"
[ ! -d "$ROOT/etc/kubernetes" ] || [ -x "$ROOT/etc/kubernetes" ] || echo "kubelet unread - /etc/kubernetes"
! has kube || survey_kubelet
! has k3s || survey_rancher k3s
! has rke2 || survey_rancher rke2
true
