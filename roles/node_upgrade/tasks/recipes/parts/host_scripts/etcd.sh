# The snapshot of the datastore: etcd, or SQLite. Each function takes the distribution: kubeadm, k3s or rke2.
SNAPSHOT_NAME=slipway-v$(echo "$VERSION" | tr + -)

etcd_flag() { sed -n "s/^[ -]*--$1=\([^,]*\).*/\1/p" "$MANIFESTS/etcd.yaml"; }

size_of() { if [ -e "$1" ]; then du -sm "$1" | cut -f1; else echo 0; fi; }

kubeadm_etcd_size() { if [ -f "$MANIFESTS/etcd.yaml" ]; then size_of "$(etcd_flag data-dir)"; else echo 0; fi; }

# The host's etcdctl, or else the one in etcd's container, which sees the certificates and the data at the same paths.
kubeadm_etcdctl() {
  local authority container name
  authority=$(etcd_flag trusted-ca-file)
  set -- etcdctl --endpoints "$(etcd_flag listen-client-urls)" --cacert "$authority" \
    --cert "${authority%/*}/healthcheck-client.crt" --key "${authority%/*}/healthcheck-client.key" "$@"
  if ! has etcdctl; then
    has crictl || fail "it has neither etcdctl nor crictl"
    container=$(crictl ps --quiet --name '^etcd$' --label io.kubernetes.pod.namespace=kube-system | head -n 1)
    [ -n "$container" ] || fail "crictl finds no etcd container"
    set -- crictl exec "$container" "$@"
  fi
  # etcdctl refuses an option that is also set in the environment.
  for name in $(env | sed -n 's/^\(ETCDCTL_[A-Z_]*\)=.*/\1/p'); do unset "$name"; done
  ETCDCTL_API=3 timeout "$RESTART_TIMEOUT" "$@"
}

# Ends with this status where the host has no datastore, which is no fault.
NO_DATASTORE=3

no_datastore() {
  echo "it holds no datastore (the cluster's is external, or on other hosts)" >&2
  exit "$NO_DATASTORE"
}

# Fails with the reason why no snapshot can be taken on this host. Prints "resumed" if its upgrade has begun.
check_snapshot() {
  local said size
  [ "$RESUMED" != true ] || echo resumed
  [ -z "$(kept_snapshot)" ] || return 0
  if [ "$1" = kubeadm ]; then
    [ -f "$MANIFESTS/etcd.yaml" ] || no_datastore
    said=$(kubeadm_etcdctl endpoint health 2>&1) || fail "etcd was not reached: $(echo "$said" | tail -n 2)"
    size=$(kubeadm_etcd_size)
    # etcdctl saves it there first.
    require_room $((FREE_SPACE + size)) "$(etcd_flag data-dir)"
  elif [ "$ETCD" = true ]; then
    size=$(size_of "$(data_folder "$1")/server/db/etcd")
  else
    [ -f "$(sqlite_file "$1")" ] || no_datastore
    check_sqlite "$(sqlite_file "$1")"
    size=$(size_of "$(sqlite_file "$1")")
  fi
  require_room $((FREE_SPACE + size)) "$SNAPSHOTS"
}

# etcd ends a snapshot with the SHA-256 sum of all that comes before.
is_whole() {
  case $1 in *.sqlite) is_whole_sqlite "$1"; return ;; esac
  [ "$(wc -c <"$1")" -gt 32 ] &&
    [ "$(head -c -32 "$1" | sha256sum | cut -c 1-64)" = "$(tail -c 32 "$1" | od -An -v -tx1 | tr -d ' \n')" ]
}

newest_snapshot() { ls -td "$SNAPSHOTS/$SNAPSHOT_NAME"-* 2>/dev/null | head -n 1; }

# A resumed roll keeps the one from before its upgrade began.
kept_snapshot() {
  local earlier
  earlier=$(newest_snapshot)
  if [ "$RESUMED" = true ] && [ -n "$earlier" ] && is_whole "$earlier"; then echo "$earlier"; fi
}

save_snapshot() {
  local file program="$K3S" stem
  stem=$SNAPSHOTS/$SNAPSHOT_NAME-$(date -u +%Y%m%dT%H%M%SZ)
  if [ "$1" = kubeadm ]; then
    file=$(etcd_flag data-dir)/slipway-snapshot.db
    kubeadm_etcdctl snapshot save "$file" || { rm -f "$file" "$file.part" && return 1; }
    mv "$file" "$stem.db"
  elif [ "$ETCD" != true ]; then
    copy_sqlite "$(sqlite_file "$1")" "$stem.sqlite" || { rm -f "$stem".sqlite* && return 1; }
  else
    [ "$1" = k3s ] || program=$(rke2_binary)
    timeout "$RESTART_TIMEOUT" "$program" etcd-snapshot save --name "$SNAPSHOT_NAME" \
      --etcd-snapshot-dir "$SNAPSHOTS" --etcd-snapshot-compress=false
  fi
}

# take_snapshot DISTRIBUTION RESUMED: prints the path. RESUMED is that of the first control-plane node.
take_snapshot() {
  local earlier file
  umask 077
  mkdir -p "$SNAPSHOTS"
  RESUMED=$2
  kept_snapshot | grep . && return
  earlier=$(newest_snapshot)
  save_snapshot "$1" >&2 || fail "The snapshot failed, or took longer than $RESTART_TIMEOUT s."
  file=$(newest_snapshot)
  [ "$file" != "$earlier" ] || fail "No new snapshot appeared in $SNAPSHOTS."
  is_whole "$file" || { rm -f "$file" && fail "The snapshot was damaged, and was removed."; }
  echo "$file"
}
