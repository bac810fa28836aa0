MANIFESTS=$ROOT/etc/kubernetes/manifests

check_kubeadm_settings() {
  if [ -n "$CONFIG" ]; then
    [ -z "$PATCHES" ] ||
      fail "kubeadm takes --config or --patches, not both. Unset slipway_kubeadm_patches, and name the folder in the config as apply.patches.directory and node.patches.directory."
    [ -f "$CONFIG" ] || fail "slipway_kubeadm_config names $CONFIG, which is not a file on this host."
    grep -qE 'kind"?: *.?UpgradeConfiguration' "$CONFIG" ||
      fail "$CONFIG has no UpgradeConfiguration. The file of kubeadm init does not serve for an upgrade."
  elif [ -n "$PATCHES" ]; then
    [ -d "$PATCHES" ] || fail "slipway_kubeadm_patches names $PATCHES, which is not a folder on this host."
  fi
}

check_kubeadm() {
  refuse_skipped_minor
  has kubeadm || fail "kubeadm was not found on this host."
  require_unit kubelet
  check_kubeadm_settings
  check_edits
  packages preview_version kubeadm kubelet kubectl
  require_room "$FREE_SPACE" "$(packages cache_folder)" "$ROOT/usr/bin"
  # kubeadm copies etcd's data there.
  require_room $((FREE_SPACE + $(kubeadm_etcd_size))) "$ROOT/etc/kubernetes"
}

download_kubeadm() {
  point_repository_at_target
  packages download_version kubeadm kubelet kubectl
}

install_kubeadm() {
  local found
  packages install_version kubeadm
  found=$(kubeadm version -o short)
  [ "$found" = "v$VERSION" ] || fail "The package was installed, but $(command -v kubeadm) is $found, not v$VERSION."
}

# kubeadm does not ask the cluster for its registry here, so it is read from the API server's image.
pull_images() {
  local registry
  registry=$(sed -n 's|^[ -]*image: *\(.*\)/kube-apiserver[:@].*|\1|p' "$MANIFESTS/kube-apiserver.yaml")
  [ -n "$registry" ] || fail "The API server's manifest names no registry."
  timeout "$RESTART_TIMEOUT" kubeadm config images pull --kubernetes-version "v$VERSION" --image-repository "$registry"
}

plan_cluster() { kubeadm upgrade plan "v$VERSION" ${CONFIG:+--config "$CONFIG"}; }

# kubeadm remembers neither option, and writes the manifests and the kubelet's settings anew.
kubeadm_upgrade() { kubeadm upgrade "$@" ${CONFIG:+--config "$CONFIG"} ${PATCHES:+--patches "$PATCHES"}; }

# The health Job ran in plan_cluster. Now that this node is drained, there may be no node for it.
upgrade_cluster() { kubeadm_upgrade apply --yes "v$VERSION" --ignore-preflight-errors=CreateJob; }
