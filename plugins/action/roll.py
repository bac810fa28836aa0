"""Runs the roll module. For the role it also does what only the controller can: print, and keep files."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.plugins.action.normal import ActionModule as NormalAction

from ..plugin_utils import keeper, permit
from ..plugin_utils.built import require_built
from ..plugin_utils.console import reporting, say


class ActionModule(NormalAction):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        require_built()
        args, task_vars = self._task.args, task_vars or {}
        if not args.get("in_role"):
            return dict(super().run(tmp, task_vars))

        page = Path(args["report"]).expanduser() if args.get("report") else None
        is_begin = args["step"] == "begin"
        if is_begin and page and (page.is_dir() or not os.access(page.parent, os.W_OK)):
            raise AnsibleActionFail(f"slipway_report cannot be written to {page}. Nothing was changed.")
        if is_begin and self._connection.transport.endswith("local"):
            args["keeper"] = {"follow": os.getppid(), "permit": str(permit.PERMIT)}
        if "slipway__heading" in task_vars and not self._task.no_log:
            say(self._templar.template(task_vars["slipway__heading"]))

        is_kept = (args["run"] or {}).get("kept")
        answer = keeper.ask({**args, "_ansible_diff": self._task.diff}) if is_kept else None
        result = answer or self._run_module(task_vars)

        if is_begin and result.get("stores") and "run" in result and not result["run"].get("kept"):
            permit.grant()
        if result.get("released"):
            permit.withdraw()
        if page and "page" in result:
            page.write_text(result.pop("page"), encoding="utf-8")
        return self._told(result)

    def _run_module(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        progress = self._task.args["_ansible_progress_file"] = f"{self._make_tmp_path()}progress"
        with reporting(lambda: self._read(progress)):
            result: dict[str, Any] = self._execute_module(task_vars=task_vars)
        self._remove_tmp_path(self._connection._shell.tmpdir)
        return result

    def _read(self, path: str) -> str:
        try:
            text = self._low_level_execute_command(f"cat {shlex.quote(path)}", sudoable=False)["stdout"]
        except AnsibleError:
            text = ""
        return str(text).strip() or keeper.NO_NEWS

    def _told(self, result: dict[str, Any]) -> dict[str, Any]:
        """Prints the message, so that Ansible need not show it as JSON."""
        if "findings" not in result:
            return result
        # Errors are handed from step to step, so that no keyword of the play can change where they lead.
        ends_run = result["failed"] and "errors" not in result
        text = "\n".join([result["msg"], *result.pop("lines", [])]).strip()
        result["msg"] = text.partition("\n")[0]
        if text and not self._task.no_log and not (ends_run and text == result["msg"]):
            say(text)
        if ends_run:
            return {key: result[key] for key in ("failed", "changed", "msg", "warnings") if key in result}
        for key in ("findings", "exception"):
            result.pop(key, None)
        return {**result, "failed": False}
