# Packages on Debian and Ubuntu. dnf.sh has the same actions.

apt_path() { apt-config shell path "$1" | sed "s/^path='\(.*\)'\$/\1/"; }

# Runs a command again while another program holds a lock. apt's own option covers only one of the three locks.
apt_patiently() {
  local deadline=$(($(now) + LOCK_TIMEOUT)) said
  until said=$("$@" 2>&1); do
    case $said in
      *"Could not get lock"* | *"locked by another process"*) ;;
      *) fail "$said" ;;
    esac
    [ "$(now)" -lt "$deadline" ] ||
      fail "A package lock is still held after $LOCK_TIMEOUT s. Wait, or raise slipway_package_lock_timeout. $said"
    sleep 1
  done
  printf '%s\n' "$said"
}

# Sets up apt_aside: an apt-get that keeps its lists in $scratch and runs no hooks, so that the host stays as it is.
apt_step_aside() {
  make_scratch
  # apt downloads as a user of its own.
  chmod 755 "$scratch"
  mkdir -p "$scratch/lists/partial" "$scratch/cache/archives/partial"
  cat >"$scratch/apt.conf" <<END
Dir::State::Lists "$scratch/lists";
Dir::Cache "$scratch/cache";
Dir::Log "$scratch";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Update::Post-Invoke-Stats;
END
}

apt_aside() { apt-get -c "$scratch/apt.conf" "$@"; }

# apt_refresh_with APT-GET. By default apt-get only warns of a repository that is down or wrongly signed.
apt_refresh_with() { apt_patiently "$1" update -qq -o APT::Update::Error-Mode=any >/dev/null; }

# apt_keeping APT-GET ARGUMENT... pins $KEPT_PACKAGES for this one call, as a hold would outlast a failure.
apt_keeping() {
  local own
  own=$(apt_path Dir::Etc::Preferences/f)
  {
    [ -z "$KEPT_PACKAGES" ] || printf 'Package: %s\nPin: release a=now\nPin-Priority: 1001\n\n' "$KEPT_PACKAGES"
    [ ! -f "$own" ] || cat "$own"
  } >"$scratch/preferences"
  "$@" -o Dir::Etc::Preferences="$scratch/preferences"
}

# apt_plan COMMAND...: "Inst NAME" or "Remv NAME" for each package.
apt_plan() {
  local plan
  plan=$("$@" dist-upgrade -qq --simulate 2>&1) || fail "apt-get cannot upgrade this host: $plan"
  echo "$plan" | awk '$1 == "Inst" || $1 == "Remv" { sub(/:.*/, "", $2); print $1, $2 }'
}

# A pin does not keep a package from being removed to settle a conflict.
apt_pending_with() {
  local plan removed
  plan=$(apt_plan apt_keeping "$1")
  removed=$(echo "$plan" | sed -n 's/^Remv //p' | mark_kept | cut -d ' ' -f 2 | paste -sd ' ' -)
  [ -z "$removed" ] || fail "Patching would remove $removed. Hold it with apt-mark, or settle the conflict by hand."
  echo "$plan" | cut -d ' ' -f 2
}

apt_preview_updates() {
  apt_step_aside
  # From a copy of the lists, only what has changed is downloaded.
  find "$(apt_path Dir::State::Lists/d)" -maxdepth 1 -type f ! -name lock -exec cp -p {} "$scratch/lists" \;
  apt_refresh_with apt_aside
  apt_pending_with apt_aside
  apt_plan apt_aside | sed -n 's/^Inst //p' | mark_kept
}

apt_pending_updates() {
  make_scratch
  apt_pending_with apt-get
}

apt_download_updates() {
  make_scratch
  apt_refresh_with apt-get
  apt_patiently apt_keeping apt-get dist-upgrade -y --download-only
}

apt_install_updates() {
  make_scratch
  apt_pending_with apt-get >/dev/null
  apt_patiently apt_keeping apt-get dist-upgrade -y -o Dpkg::Options::=--force-confold
}

# Prints why the host needs a reboot, or nothing if it is known to need none.
apt_reboot_reason() {
  local report=""
  if [ -e "$ROOT/run/reboot-required" ]; then
    echo "/run/reboot-required exists"
    return
  fi
  if has needrestart; then report=$(needrestart -b -r l 2>/dev/null) || report=""; fi
  case $report in
    *"NEEDRESTART-KSTA: "[23]*) echo "a newer kernel is installed" ;;
    *"NEEDRESTART-UCSTA: 2"*) echo "newer microcode is installed" ;;
    *NEEDRESTART-SVC:*) echo "services still run with old libraries" ;;
    *"NEEDRESTART-KSTA: 1"*) ;;
    *) apt_flags_kernels || echo "the host cannot tell whether it needs one" ;;
  esac
}

# Without one of these hooks, nothing writes /run/reboot-required for a new kernel.
apt_flags_kernels() {
  [ -e "$ROOT/etc/kernel/postinst.d/unattended-upgrades" ] || [ -e "$ROOT/etc/kernel/postinst.d/update-notifier" ]
}

apt_source_files() {
  local parts file
  parts=$(apt_path Dir::Etc::SourceParts/d)
  for file in "$(apt_path Dir::Etc::SourceList/f)" "$parts"*.list "$parts"*.sources; do
    if [ -f "$file" ]; then echo "$file"; fi
  done
}

apt_cache_folder() { apt_path Dir::Cache::Archives/d; }

# apt_install_with APT-GET OPTION PACKAGE...: at $VERSION, held or not.
apt_install_with() {
  local program="$1" option="$2" name
  shift 2
  for name; do
    shift
    set -- "$@" "$name=$VERSION-*"
  done
  apt_patiently "$program" install -qq -y --allow-change-held-packages "$option" "$@"
}

# apt_fetch_with APT-GET OPTION PACKAGE... Another repository may be down: only these packages count.
apt_fetch_with() {
  local refreshed said
  refreshed=$(apt_patiently "$1" update -qq 2>&1) || true
  said=$(apt_install_with "$@" 2>&1) && return
  case $refreshed in
    *EXPKEYSIG* | *NO_PUBKEY* | *"Signing key"* | *"Missing key"*)
      said="$said If the repository's key is old, fetch its Release.key again from a current minor version."
      ;;
  esac
  fail "The packages of $VERSION cannot be installed. $refreshed $said"
}

apt_preview_version() {
  apt_step_aside
  copy_sources_at_target "$scratch/sources"
  echo "Dir::Etc::SourceList \"/dev/null\"; Dir::Etc::SourceParts \"$scratch/sources\";" >>"$scratch/apt.conf"
  apt_fetch_with apt_aside --simulate "$@"
}

# The hold keeps other upgrades from following the repository to the new version.
apt_download_version() {
  apt_fetch_with apt-get --download-only "$@"
  apt_patiently apt-mark hold "$@"
}

apt_install_version() {
  local status=0
  # needrestart might restart the container runtime.
  export NEEDRESTART_SUSPEND=1
  (apt_install_with apt-get -oDpkg::Options::=--force-confold "$@") || status=$?
  apt_patiently apt-mark hold "$@"
  return "$status"
}
