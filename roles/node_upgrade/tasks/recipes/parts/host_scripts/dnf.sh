# Packages with dnf or yum, which wait for their own locks. apt.sh has the same actions.

dnf_run() { if has dnf; then dnf "$@"; else yum "$@"; fi; }

# By default some distributions skip a repository that is down.
dnf_strictly() { dnf_run "$@" '--setopt=*.skip_if_unavailable=0'; }

dnf_keeping() { "$@" ${KEPT_PACKAGES:+"--exclude=$(echo "$KEPT_PACKAGES" | tr ' ' ,)"}; }

dnf_updates() {
  local list status=0
  list=$(dnf_strictly check-update -q -y "$@") || status=$?
  case $status in
    0) ;;
    100) echo "$list" | awk '/^[^ ]+\.[^ .]+( |$)/ { sub(/\.[^.]+$/, "", $1); print $1 }' ;;
    *) fail "The list of updates cannot be read." ;;
  esac
}

dnf_pending_updates() { dnf_keeping dnf_updates; }

dnf_preview_updates() {
  local all
  make_scratch
  all=$(dnf_updates --setopt=cachedir="$scratch")
  echo "$all" | mark_kept all
}

dnf_download_updates() {
  dnf_run clean expire-cache
  dnf_keeping dnf_strictly upgrade -y --downloadonly
}

dnf_install_updates() { dnf_keeping dnf_run upgrade -y; }

# Exit status 1 means both "reboot" and any error, such as a missing plugin.
dnf_reboot_reason() {
  local said
  if has needs-restarting; then
    said=$(needs-restarting -r 2>&1) && return
  else
    said=$(dnf_run needs-restarting -r 2>&1) && return
  fi
  case $said in
    *"Reboot is required"*) echo "core packages were updated since the last boot" ;;
    *) echo "the host cannot tell whether it needs one" ;;
  esac
}

dnf_source_files() {
  local file
  for file in "$ROOT"/etc/yum.repos.d/*.repo; do
    if [ -f "$file" ]; then echo "$file"; fi
  done
}

dnf_cache_folder() { echo "$ROOT/var/cache"; }

# The option that lifts the exclude list of the Kubernetes repository, which it names by its id.
dnf_past_excludes() {
  local id
  id=$(repository_files | while read -r file; do cat "$file"; done |
    awk -F '[][]' '/^\[/ { id = $2 } /^baseurl.*(core:?\/stable:?|:)\/v1\./ && !/cri-o/ { print id; exit }')
  case $(dnf_run --version) in
    *dnf5*) echo "--setopt=disable_excludes=${id:-kubernetes}" ;;
    *) echo "--disableexcludes=${id:-kubernetes}" ;;
  esac
}

# dnf succeeds if it lists any one of several packages, so each is asked for alone.
dnf_preview_version() {
  local name option
  make_scratch
  copy_sources_at_target "$scratch/sources"
  option=$(dnf_past_excludes)
  for name; do
    dnf_run list -q -y --showduplicates "$name-$VERSION-*" "$option" \
      --setopt=reposdir="$scratch/sources" --setopt=cachedir="$scratch/cache" >/dev/null ||
      fail "The packages of $VERSION cannot be installed: $name was not found."
  done
}

# Its arguments are packages and options.
dnf_install_version() {
  local word
  for word; do
    shift
    case $word in
      -*) set -- "$@" "$word" ;;
      *) set -- "$@" "$word-$VERSION-*" ;;
    esac
  done
  dnf_run install -y "$@" "$(dnf_past_excludes)"
}

dnf_download_version() {
  dnf_run clean expire-cache
  dnf_install_version "$@" --downloadonly
}
