# Each minor version has a package repository of its own. It is known by its path, since hosts and file names vary.
# CRI-O's repositories end in the same way, so a bare ":/v1.NN/" counts only in a file that is known to be ours.
repository_pattern() {
  case $1 in
    "$REPOSITORY" | */kubernetes.list | */kubernetes.repo) echo '(core/stable|:)/v' ;;
    *) echo '(core:?/stable:?)/v' ;;
  esac
}

names_repository() { grep -qE "^[^#]*$(repository_pattern "$1")[0-9]+\.[0-9]+/" "$1"; }

repository_files() {
  case $REPOSITORY in
    "") ;;
    search) packages source_files ;;
    *) echo "$REPOSITORY" ;;
  esac | while read -r file; do
    if names_repository "$file"; then echo "$file"; fi
  done
}

require_repository() {
  [ -n "$REPOSITORY" ] && [ -z "$(repository_files)" ] || return 0
  local where="$REPOSITORY does not name"
  [ "$REPOSITORY" != search ] || where="No .list, .sources or .repo file names"
  fail "$where a repository like core:/stable:/v1.NN/. Set slipway_kubeadm_repository to the file that does, or to \"\" if yours has every version."
}

# at_target FILE [SED-OPTION...]
at_target() {
  local file="$1"
  shift
  sed -E "$@" "/^[[:space:]]*#/! s,$(repository_pattern "$file")[0-9]+\.[0-9]+/,\1/v${VERSION%.*}/,g" "$file"
}

point_repository_at_target() {
  require_repository
  repository_files | while read -r file; do at_target "$file" --in-place --follow-symlinks; done
}

# copy_sources_at_target FOLDER: every source as it will be, for a preflight.
copy_sources_at_target() {
  local ours count=0
  require_repository
  ours=$(repository_files)
  mkdir "$1"
  packages source_files | while read -r file; do
    count=$((count + 1))
    if echo "$ours" | grep -qxF "$file"; then at_target "$file"; else cat "$file"; fi >"$1/$count.${file##*.}"
  done
}
