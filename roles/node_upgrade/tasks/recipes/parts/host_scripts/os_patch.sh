# Nothing else notices that these were updated and still run as they were. A reboot removes the flag.
NODE_PROGRAMS='kubelet|k3s|rke2-.*|containerd.*|cri-o|runc|crun|docker.*|moby-.*|.*microcode.*|.*ucode.*'
# Patching leaves Kubernetes at its version, unless the roll has a target version.
KEPT_PACKAGES=$([ -n "$VERSION" ] || echo kubelet kubeadm k3s rke2-common rke2-server rke2-agent)
OUR_REBOOT_FLAG=$ROOT/run/slipway-reboot-required

reboot_setting() {
  case $REBOOT in
    true | yes | on | 1) echo always ;;
    false | no | off | 0) echo never ;;
    if_needed) echo if_needed ;;
    *) fail "slipway_reboot must be true, false or if_needed, and is '$REBOOT'." ;;
  esac
}

reboot_reason() {
  if [ -e "$OUR_REBOOT_FLAG" ]; then
    echo "the kubelet, the container runtime or the microcode was updated"
  else
    packages reboot_reason
  fi
}

# mark_kept [ALL]: of the packages on its input, prints "kept NAME" for those that stay; with ALL, also the others.
mark_kept() { awk -v kept=" $KEPT_PACKAGES " -v all="${1:-}" 'NF && index(kept, " " $1 " ") { print "kept", $1; next } all'; }

# Prints "needed" if there is anything to do.
check_updates() {
  local reboot preview pending kept
  reboot=$(reboot_setting)
  preview=$(packages preview_updates)
  pending=$(echo "$preview" | sed '/^kept /d')
  kept=$(echo "$preview" | sed -n 's/^kept //p' | paste -sd ' ' -)
  [ -z "$kept" ] || warn "patching leaves alone $kept, so that Kubernetes stays at its version."
  if [ -n "$pending" ] || { [ "$reboot" != never ] && [ -n "$(reboot_reason || echo unknown)" ]; }; then
    echo needed
  fi
}

install_updates() {
  local reboot pending
  reboot=$(reboot_setting)
  if [ "$reboot" = if_needed ]; then
    pending=$(packages pending_updates)
    if echo "$pending" | grep -qxE "$NODE_PROGRAMS"; then : >"$OUR_REBOOT_FLAG"; fi
  fi
  packages install_updates
}

# Prints why the host is to reboot, or nothing.
decide_reboot() {
  local reboot
  reboot=$(reboot_setting)
  case $reboot in
    always) echo "slipway_reboot is true" ;;
    if_needed) reboot_reason ;;
  esac
}
