# Nothing else notices that these were updated and still run as they were. A reboot removes the flag.
NODE_PROGRAMS='kubelet|k3s|rke2-.*|containerd.*|cri-o|runc|crun|docker.*|moby-.*'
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
    echo "the kubelet or the container runtime was updated"
  else
    packages reboot_reason
  fi
}

# Prints "needed" if there is anything to do.
check_updates() {
  local reboot pending moved
  reboot=$(reboot_setting)
  pending=$(packages preview_updates)
  moved=$(echo "$pending" | grep -xE 'kubelet|kubeadm|k3s|rke2-(common|server|agent)' | paste -sd ' ' -)
  [ -z "$moved" ] ||
    warn "patching would also upgrade $moved. To keep Kubernetes at its version, hold or exclude these packages."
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
