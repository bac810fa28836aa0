# Calls apt_NAME or dnf_NAME, whichever this host needs. yum takes dnf's commands.
packages() {
  local action="$1"
  shift
  export LC_ALL=C DEBIAN_FRONTEND=noninteractive
  if has apt-get; then
    "apt_$action" "$@"
  elif has dnf || has yum; then
    "dnf_$action" "$@"
  else
    fail "This recipe needs apt-get, dnf or yum, and found none."
  fi
}
