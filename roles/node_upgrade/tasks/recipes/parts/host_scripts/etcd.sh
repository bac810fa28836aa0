# The etcd snapshot. Each function takes the distribution: kubeadm, k3s or rke2.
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

# Fails with the reason why no snapshot can be taken on this host.
check_snapshot() {
  local said size
  if [ "$1" = kubeadm ]; then
    [ -f "$MANIFESTS/etcd.yaml" ] || fail "it runs no etcd (the cluster's is external)"
    said=$(kubeadm_etcdctl endpoint health 2>&1) || fail "etcd was not reached: $(echo "$said" | tail -n 2)"
    size=$(kubeadm_etcd_size)
  else
    [ "$ETCD" = true ] || fail "it runs no etcd (the cluster uses SQLite or an external store)"
    size=$(size_of "$ROOT/var/lib/rancher/$1/server/db/etcd")
  fi
  require_room $((FREE_SPACE + size)) "$SNAPSHOTS"
}

# etcd ends a snapshot with the SHA-256 sum of all that comes before.
is_whole() {
  [ "$(wc -c <"$1")" -gt 32 ] &&
    [ "$(head -c -32 "$1" | sha256sum | cut -c 1-64)" = "$(tail -c 32 "$1" | od -An -v -tx1 | tr -d ' \n')" ]
}

newest_snapshot() { ls -td "$SNAPSHOTS/$SNAPSHOT_NAME"-* 2>/dev/null | head -n 1; }

save_snapshot() {
  local file program="$K3S"
  if [ "$1" = kubeadm ]; then
    file=$(etcd_flag data-dir)/slipway-snapshot.db
    kubeadm_etcdctl snapshot save "$file" || { rm -f "$file" "$file.part" && return 1; }
    mv "$file" "$SNAPSHOTS/$SNAPSHOT_NAME-$(date -u +%Y%m%dT%H%M%SZ).db"
  else
    [ "$1" = k3s ] || program=$(rke2_binary)
    timeout "$RESTART_TIMEOUT" "$program" etcd-snapshot save --name "$SNAPSHOT_NAME" \
      --etcd-snapshot-dir "$SNAPSHOTS" --etcd-snapshot-compress=false
  fi
}

# take_snapshot DISTRIBUTION RESUMED: prints the path. A resumed roll keeps the one from before its upgrade began.
take_snapshot() {
  local earlier file
  umask 077
  mkdir -p "$SNAPSHOTS"
  earlier=$(newest_snapshot)
  if [ "$2" = true ] && [ -n "$earlier" ] && is_whole "$earlier"; then
    echo "$earlier"
    return
  fi
  save_snapshot "$1" >&2 || fail "The etcd snapshot failed, or took longer than $RESTART_TIMEOUT s."
  file=$(newest_snapshot)
  [ "$file" != "$earlier" ] || fail "No new etcd snapshot appeared in $SNAPSHOTS."
  is_whole "$file" || { rm -f "$file" && fail "The etcd snapshot did not match its checksum, and was removed."; }
  echo "$file"
}
