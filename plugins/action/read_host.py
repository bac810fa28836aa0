"""For the role: reads on a host what its step needs, and notes that it was taken. It only reports."""

import base64
import subprocess
import time
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleError

from ..plugin_utils import permit, run_folder
from ..plugin_utils.console import reporting, say
from ..plugin_utils.etcd import ask_etcd
from ..plugin_utils.host import HostAction, reason
from ..plugin_utils.variables import read

QUORUM_SECONDS = 60
# The processes whose command line has the mark, and the program that the first has got to. No arguments: they
# may be secret.
OLD_TASK = """set -- $(grep -ls 'SLIPWAY_TAS[K]={mark}' /proc/[0-9]*/cmdline | cut -d/ -f3); last=$1
child() {{ grep -ls "^PPid:.${{last:-none}}$" /proc/[0-9]*/status | cut -d/ -f3 | tail -n 1; }}
while next=$(child); [ "$next" ]; do last=$next; done
[ -z "$1" ] || echo "process $last, $(cat /proc/$last/comm 2>/dev/null)"
"""


class ActionModule(HostAction):
    """`at` is where the task stands, as for the step `advance`."""

    _VALID_ARGS = frozenset(["at", "failure"])

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args, variables = self._task.args, task_vars or {}
        name = variables["inventory_hostname"]
        run, known = run_folder.load(), run_folder.load(name)
        node, step = run.get("hosts", {}).get(name, {}), run_folder.order_for(run, name)
        if args["at"] == "opening" and not self._task.check_mode:
            step = "look" if node.get("name") in run.get("run", {}).get("ahead", []) else None
        if not step or (args["at"] != "tasks" and step not in run_folder.READINGS):
            return {"changed": False}

        report = known["report"]
        if "failure" in args:
            report.setdefault("error", args["failure"])
        else:
            report.update(read(self._templar, variables, "needed warnings etcd_snapshot"))
            why = permit.refusal(run, name, step) if args["at"] == "tasks" else None
            if why:
                report.setdefault("error", {"task": "permit", "error": why, "in_handler": True})
            report["did"] = [*report.get("did", []), step]
            try:
                self._read(step, run, node, known)
            except AnsibleError as error:
                say(f"{name}: {reason(error)}")
                report.setdefault("error", {"task": "Reach the host", "error": "it could not be read"})
        run_folder.save(known, name)
        return {"changed": False}

    def _read(self, step: str, run: dict[str, Any], node: dict[str, Any], known: dict[str, Any]) -> None:
        report, asked, timeout = known["report"], node.get("role", {}), float(run.get("timeout", 0))
        if step == "look" and asked["busy"]:
            old = _until_none(lambda: self._old_task(asked["mark"], has_shell=known["has_shell"]), timeout)
            if old:
                report.setdefault("error", {"task": "Wait for an earlier run's task", "error": old})
        if not known["has_shell"]:
            return
        boot_id_path, table_path = known["paths"]
        if step in ("look", "preflight") and "etcd" in asked:
            patience = min(QUORUM_SECONDS, timeout or QUORUM_SECONDS) if step == "look" else 0
            report["etcd"] = ask_etcd(self, asked["etcd"], patience)
        if step == "reread":
            _until_none(
                lambda: self._mounts_left(table_path, run["run"]["turn"]["held"][node["name"]]), timeout
            )
        if step in (*run_folder.READINGS, "upgrade"):
            boot, table = self.boot_and_mounts(boot_id_path, "" if step == "upgrade" else table_path)
            report.update(boot)
        if step in ("read", "reread") and table_path:
            report["mountinfo"] = base64.b64encode(table).decode()

    def _mounts_left(self, path: str, held: list[str]) -> str:
        table = self.mount_table(path)
        left = [pattern for pattern in held if pattern.encode() in table]
        return f"{len(left)} mount(s) have yet to go, such as {left[:3]!a}" if left else ""

    def _old_task(self, mark: str, *, has_shell: bool) -> str:
        """A task outlives a run that is killed. One that was delegated may be on the controller."""
        script = OLD_TASK.format(mark=mark)
        found = self.output_of(f"({script})", become=False) if has_shell else ""
        found = found or subprocess.run(script, shell=True, capture_output=True, text=True).stdout.strip()
        return found and f"a task that an earlier run began is still running ({found!a}), and is left to end"


def _until_none(trouble: Callable[[], str], timeout: float) -> str:
    """Asks again each second, for up to `timeout`, and gives the last answer."""
    began, latest = time.monotonic(), trouble()
    if latest:
        say(f"{time.strftime('%H:%M:%S')} waiting: {latest}")
    with reporting(lambda: latest):
        while latest and not 0 < timeout <= time.monotonic() - began:
            time.sleep(1)
            latest = trouble()
    return latest
