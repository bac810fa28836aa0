"""For the role: reads the admin's kubeconfig on a control-plane host. Its task has no_log."""

import shlex
from typing import Any

from ansible.errors import AnsibleError

from ..plugin_utils.admin_kubeconfig import server_of
from ..plugin_utils.host import HostAction, reason

PATHS = ("/etc/kubernetes/admin.conf", "/etc/rancher/k3s/k3s.yaml", "/etc/rancher/rke2/rke2.yaml")


class ActionModule(HostAction):
    _VALID_ARGS = frozenset(["address", "root"])

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args = self._task.args
        result = {"changed": False, "address": args["address"]}
        reads = " || ".join(f"cat {shlex.quote(args['root'] + path)} 2>/dev/null" for path in PATHS)
        try:
            text = self.output_of(f"({reads} || true)", become=True)
        except AnsibleError as error:
            # It may quote what was read.
            return {**result, "trouble": reason(error).partition("<slipway>")[0] or "it could not be read"}
        try:
            kubeconfig = self._loader.load(text)
            server_of(kubeconfig)
        except (AnsibleError, LookupError, TypeError):
            return {**result, "trouble": f"none of {', '.join(PATHS)} holds one"}
        return {**result, "kubeconfig": kubeconfig}
