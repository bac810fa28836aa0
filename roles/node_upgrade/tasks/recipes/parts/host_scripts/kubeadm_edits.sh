# kubeadm writes the manifests and the kubelet's settings anew. These checks find what would be lost with that.
# shellcheck disable=SC2153,SC2154 # load.yml and common.sh set them.
USUAL_PATCHES=$ROOT/etc/kubernetes/patches

# The folder of patches that both `upgrade apply` and `upgrade node` will get.
named_patches() {
  if [ -z "$CONFIG" ]; then
    echo "$PATCHES"
  elif [ "$(sed 's/#.*//' "$CONFIG" | grep -oE 'patches"?:' | wc -l)" -ge 2 ]; then
    sed 's/#.*//' "$CONFIG" | tr -d "\r\"'" | grep -oE 'directory: *[^ ,}]+' | sed 's/^directory: *//' | tail -n 1
  fi
}

# config_map KUBECONFIG NAME KEY
config_map() {
  kubectl --kubeconfig "$ROOT/etc/kubernetes/$1" --cache-dir "$scratch/cache" --request-timeout 30s \
    --namespace kube-system get configmap "$2" --output "jsonpath={.data.$3}"
}

manifest_value() { tr -d "\r\"'" <"$MANIFESTS/$1.yaml" | sed -n "s|^[ -]*$2 *\([^ ]*\).*|\1|p" | head -n 1; }

# draft_manifests PATCHES: what the installed kubeadm would write, below $scratch/draft. `upgrade diff` takes no patches.
draft_manifests() {
  written=$(manifest_value kube-apiserver 'image:.*:v')
  installed=$(kubeadm version -o short) || return
  [ "$(minor_of "$installed")" = "$(minor_of "$written")" ] ||
    fail "kubeadm is at $installed, and the API server's manifest at v$written"
  endpoint=$(manifest_value kube-apiserver 'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint:')
  config_map admin.conf kubeadm-config ClusterConfiguration >"$scratch/init.yaml" || return
  api=$(sed -n '/^apiVersion:/p' "$scratch/init.yaml")
  cat >>"$scratch/init.yaml" <<END

---
$api
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: "$(echo "${endpoint%:*}" | tr -d '][')", bindPort: ${endpoint##*:}}
nodeRegistration: {name: "$NODE", criSocket: "unix:///unused"}
patches: {directory: "$1"}
END
  mkdir "$scratch/draft"
  export KUBEADM_INIT_DRYRUN_DIR="$scratch/draft"
  kubeadm init phase control-plane all --dry-run --config "$scratch/init.yaml" >/dev/null || return
  [ ! -f "$MANIFESTS/etcd.yaml" ] || kubeadm init phase etcd local --dry-run --config "$scratch/init.yaml" >/dev/null
}

# differences DRAFT MANIFEST: names the lines that only the manifest has, and the flags that it lacks.
# Order and quoting do not count, nor do an image's tag and what tells etcd how it once joined. A value may be a secret.
differences() {
  awk '
    function name(line) { sub(/[=:].*/, "", line); if (!named[line]++) print line }
    { gsub(/[\r"\047]/, ""); sub(/(^|[ \t])#.*/, ""); sub(/^[ \t]*(- +)?/, ""); sub(/[ \t]+$/, "") }
    /^image:/ { sub(/:[^:\/ ]*$/, "") }
    /^(---|creationTimestamp:.*|status:.*|--initial-cluster(-state)?=.*)?$/ { next }
    FILENAME == ARGV[1] { left[$0]++; next }
    left[$0]-- <= 0 { name(/^--|:/ ? $0 : "a value") }
    END { for (line in left) if (left[line] > 0 && line ~ /^--/) name(line) }' "$1" "$2"
}

as_list() { paste -sd , - | sed 's/,/, /g'; }

check_manifests() {
  if ! said=$(draft_manifests "$1" 2>&1); then
    [ "$RESUMED" = true ] || warn "its manifests could not be checked for hand edits: $(echo "$said" | tail -n 2 | tr '\n' ' ')"
    return 0
  fi
  for component in kube-apiserver kube-controller-manager kube-scheduler etcd; do
    [ -f "$MANIFESTS/$component.yaml" ] || continue
    draft=$(find "$scratch/draft" -name "$component.yaml")
    [ -n "$draft" ] || { warn "kubeadm would write no $component.yaml, so it was not checked for hand edits." && continue; }
    edits=$(differences "$draft" "$MANIFESTS/$component.yaml" | as_list)
    [ -z "$edits" ] || (refuse "$component.yaml" \
      "The upgrade would undo edits to $component.yaml: $edits. Put them in the ConfigMap kubeadm-config, or in a patch.") ||
      refused=true
  done
}

# kubeadm takes two settings from the host, and writes out empty ones. A setting that a patch names is that patch's.
check_kubelet_config() {
  [ -f "$ROOT/var/lib/kubelet/config.yaml" ] || return 0
  said=$(config_map kubelet.conf kubelet-config kubelet 2>&1 >"$scratch/shared") ||
    { warn "its kubelet's config.yaml could not be checked for hand edits: $(echo "$said" | tail -n 1)" && return; }
  sed -E '/^(containerRuntimeEndpoint|resolvConf):|:( "?0s?"?| ""| [{][}]| null)?[[:space:]]*$/d' \
    "$ROOT/var/lib/kubelet/config.yaml" >"$scratch/own"
  edits=$(differences "$scratch/shared" "$scratch/own" | while read -r name; do
    [ "$name" != "a value" ] && pattern=$name || pattern=""
    [ -n "$1" ] && grep -qsF -- "$pattern" "$1"/kubeletconfiguration* || echo "$name"
  done | as_list)
  [ -z "$edits" ] || refuse config.yaml \
    "The upgrade would undo edits to the kubelet's config.yaml: $edits. Put them in the ConfigMap kubelet-config, or in a patch."
}

check_edits() (
  patches=$(named_patches)
  if [ -z "$patches" ] && [ -d "$USUAL_PATCHES" ] && [ -n "$(ls "$USUAL_PATCHES")" ]; then
    refuse patches "The upgrade would undo the patches in /etc/kubernetes/patches. To keep them, set slipway_kubeadm_patches, or name the folder under both apply and node in slipway_kubeadm_config."
    # They are given up, so what they did is no hand edit.
    patches=$USUAL_PATCHES
  fi
  make_scratch
  (check_kubelet_config "$patches") || refused=true
  [ ! -f "$MANIFESTS/kube-apiserver.yaml" ] || check_manifests "$patches"
  [ -z "${refused:-}" ]
)
