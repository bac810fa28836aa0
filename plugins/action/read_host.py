"""For the role: reads a host's boot ID and mount table. It reports, and does not fail."""

from __future__ import annotations

import base64
import shlex
import time
from typing import Any

from ansible.errors import AnsibleError

from ..plugin_utils.console import reporting
from ..plugin_utils.host import HostAction, reason


class ActionModule(HostAction):
    """`known` is the last result for this host, and `report` what the role adds to the new one.

    With `held`, the table is reread for up to `timeout` seconds, until it has none of those strings.
    """

    _VALID_ARGS = frozenset(["known", "report", "boot_id_path", "mountinfo_path", "held", "timeout"])

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args = self._task.args
        known = args["known"]
        report = {key: known["report"][key] for key in ("name", "error") if key in known["report"]}
        report.update(args["report"])
        try:
            if args["boot_id_path"] and known["has_shell"]:
                report.update(self._boot(args["boot_id_path"]))
            if args["mountinfo_path"]:
                table = self._table_without(args["held"], float(args["timeout"]))
                report["mountinfo"] = base64.b64encode(table).decode()
        except AnsibleError as error:
            report.setdefault("error", {"task": "Reach the host", "error": reason(error)})
        kept = {key: known[key] for key in ("files", "handlers", "has_shell")}
        return {"changed": False, **kept, "report": report}

    def _boot(self, path: str) -> dict[str, str]:
        """Each is empty on a host that does not tell."""
        boot_id, booted_at = f"cat {shlex.quote(path)}", "sed -n 's/^btime //p' /proc/stat"
        text = self.output_of(f'echo "$({boot_id} 2>/dev/null),$({booted_at} 2>/dev/null)"', become=False)
        return dict(zip(("boot_id", "booted_at"), text.rsplit(",", 1), strict=True))

    def _table_without(self, held: list[str], timeout: float) -> bytes:
        began = time.monotonic()
        with reporting(lambda: f"waiting for {len(held)} mount(s) to go, such as {held[:3]!a}"):
            while True:
                table = self.mount_table(self._task.args["mountinfo_path"])
                held = [pattern for pattern in held if pattern.encode() in table]
                if not held or 0 < timeout <= time.monotonic() - began:
                    return table
                time.sleep(1)
