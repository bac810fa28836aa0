"""Runs the roll module. For the role's step `advance` it also does what only the controller can."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action.normal import ActionModule as NormalAction

from ..plugin_utils import admin_kubeconfig, plays, run_folder, turns, variables
from ..plugin_utils.built import require_built
from ..plugin_utils.console import is_heard, reporting, say
from ..plugin_utils.host import reason

MODULE = Path(__file__).parents[1] / "modules" / "roll.cjs"


class ActionModule(NormalAction):  # type: ignore[misc]
    """`at` is where the task stands: at the "opening" of a turn, or after a "check", a "reading" or "tasks".

    A run that has failed goes on to the task at "stop", and fails there.
    It leaves `due` in the run's file: the task file that the role is to go on with, unless the turn is over.
    """

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        require_built()
        if self._task.args.get("step") != "advance":
            return dict(super().run(tmp, task_vars))
        at, task_vars, run = self._task.args.pop("at"), task_vars or {}, run_folder.load()
        if at == "stop":
            return self._stop(run["reason"])
        result: dict[str, Any] = {"changed": False}
        try:
            run = turns.open_turn(self._task, self._templar, task_vars) if at == "opening" else run
            result = self._advance(run, at, task_vars)
        except AnsibleError as error:
            run.update(end="failed", reason=reason(error), order=None)
        is_paused_playbook = run.get("end") == "paused" and plays.PART in task_vars
        due = {
            "stop.json": run.get("end") == "failed",
            "end_play.yml": is_paused_playbook,
            "check.yml": run.get("unchecked") and "end" not in run,
            "round.yml": run.get("order"),
        }
        run_folder.save({**run, "due": next((file for file, is_due in due.items() if is_due), "")})
        return result

    def _advance(self, run: dict[str, Any], at: str, task_vars: dict[str, Any]) -> dict[str, Any]:
        if "batch" not in run and "end" not in run:
            raise AnsibleError(
                "a roll cannot begin in the middle of the role, as with "
                "--start-at-task: run it from its start"
            )
        if at == "check":
            run.update(unchecked={}, admins=run.get("admins") or task_vars["inventory_hostname"])
        step = (run.get("order") or {}).get("step")
        is_due = "opens" in run or step in run_folder.READINGS or (step and at == "tasks")
        is_called = is_due and not run.get("unchecked") and "end" not in run
        return self._call(run, at, task_vars) if is_called else {"changed": False}

    def _stop(self, why: str) -> dict[str, Any]:
        """Ansible shows a task's message twice, and quotes its source unless that is JSON."""
        if self._task.no_log or not is_heard():
            return {"failed": True, "changed": False, "msg": why}
        say(why)
        return {"failed": True, "changed": False, "msg": "the roll has stopped: the reason is printed above"}

    def _call(self, run: dict[str, Any], at: str, task_vars: dict[str, Any]) -> dict[str, Any]:
        """Changes `run` by the module's answer."""
        args = {**self._task.args, **variables.read(self._templar, task_vars, variables.SHARED)}
        hosts = _reports(run, task_vars["ansible_play_batch"])
        if "run" not in run and all(run_folder.load(host).get("left_out") for host in run["places"]):
            run["end"] = "finished"
            return self._told(run, {"msg": "the roll is left out, as --tags selects none of its tasks"})
        page = Path(args["report"]).expanduser() if args.get("report") else None
        if page and (page.is_dir() or not os.access(page.parent, os.W_OK)):
            raise AnsibleError(f"slipway_report cannot be written to {page}")
        args.update(hosts=hosts, run=run.get("run"), opens=run.get("opens"), last=run["last"])
        if "run" in run:
            # An API server that is down now is being upgraded: each step tries it for its whole timeout.
            args["connect_timeout"] = "24h"
        else:
            args["tags"] = next(
                filter(None, (run_folder.load(host).get("tags") for host in run["places"])), None
            )
        server = run.get("server")
        if args.pop("kubeconfig_from", None):
            found = task_vars["hostvars"][run["admins"]]["slipway__admins"].get("results", [])
            is_wave = (run.get("opens") or run["run"]["turn"]["part"]) == "wave"
            args["kubeconfig"] = admin_kubeconfig.choose(found, run["batch"] if is_wave else [], server)
            run["server"] = admin_kubeconfig.server_of(args["kubeconfig"])

        result = self._run_module(args, at, task_vars, restart=server != run.get("server"))
        if page and "page" in result:
            page.write_text(result["page"], encoding="utf-8")
        _take_in(run, result)
        is_unfinished = run.get("end") in ("paused", "open") and not self._task.check_mode
        if is_unfinished and plays.plays_after(self._task):
            run["end"] = "failed"
            result["lines"] = [*result.get("lines", []), result["msg"]]
            result["msg"] = "the roll is unfinished, so no later play may begin"
        return self._told(run, result)

    def _run_module(self, args: dict[str, Any], at: str, task_vars: Any, *, restart: bool) -> dict[str, Any]:
        """On the controller it is run where it lies, which is quicker and stores no arguments."""
        if not self._connection.transport.endswith("local"):
            progress = args["_ansible_progress_file"] = f"{self._make_tmp_path()}progress"
            with reporting(lambda: self._read(progress)):
                result = self._execute_module(module_args=args, task_vars=task_vars)
            self._remove_tmp_path(self._connection._shell.tmpdir)
            return dict(result)
        folder = run_folder.FOLDER
        (folder / "progress").unlink(missing_ok=True)
        # A relative path is meant from where ansible-playbook was started, and the module runs elsewhere.
        if isinstance(args.get("kubeconfig"), str) and os.path.isfile(args["kubeconfig"]):
            args["kubeconfig"] = os.path.realpath(args["kubeconfig"])
        args["keeper"] = {"follow": os.getppid(), "folder": str(folder), "restart": restart}
        args.update(_ansible_check_mode=self._task.check_mode, _ansible_diff=self._task.diff)
        given = json.dumps({**args, "_ansible_progress_file": folder / "progress"}, default=str)
        cache = f"SLIPWAY_CODE_CACHE={shlex.quote(str(folder / f'compiled-{at}'))}"
        command = f"{cache} {self._compute_environment_string()} /bin/sh {shlex.quote(str(MODULE))}"
        with reporting(lambda: self._read(str(folder / "progress"))):
            done = self._low_level_execute_command(command, sudoable=False, in_data=given.encode())
        try:
            return dict(json.loads(done["stdout"]))
        except ValueError:
            raise AnsibleError(f"the roll module ended with status {done['rc']}: {done['stderr']}") from None

    def _read(self, path: str) -> str:
        try:
            text = self._low_level_execute_command(f"cat {shlex.quote(path)}", sudoable=False)["stdout"]
        except AnsibleError:
            text = ""
        return str(text).strip() or "waiting for the API server"

    def _told(self, run: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
        """Prints what has happened, which Ansible would show as JSON. A run's failure is kept for last."""
        run["reason"], *errors = str(result.get("msg", "")).split("\n")
        last = "" if run.get("end") == "failed" else run["reason"]
        text = "\n".join(filter(None, [*result.get("lines", []), *errors, *result.get("advice", []), last]))
        if text and not self._task.no_log:
            say(text)
        shown = {key: result[key] for key in ("changed", "warnings", "diff") if key in result}
        return {"changed": False, **shown}


def _reports(run: dict[str, Any], present: list[str]) -> list[dict[str, Any]]:
    """Before the plan of all hosts, and after it of the batch."""
    here, batch = set(present), set(run["batch"])
    unchecked = {"problems": ["it had failed before the roll began"]}

    def report(host: str) -> dict[str, Any]:
        known = {"name": host, **run_folder.load(host).get("report", unchecked)}
        if host in batch - here:
            lost = {"task": "preflight", "error": "it became unreachable, or a meta task ended it"}
            known = {**known, "lost": True, "hooks": [], **({} if "run" in run else {"error": lost})}
        if "run" not in run:
            return {**known, **run["places"][host], "absent": host not in batch}
        return {**known, "node": run["hosts"].get(host, {}).get("name"), "variables": None, "settings": None}

    return [report(host) for host in (run["batch"] if "run" in run else run["places"])]


def _take_in(run: dict[str, Any], result: dict[str, Any]) -> None:
    if "waves" in result:
        # The plan has judged these, and those that it let pass are of nodes that are not to do.
        for host in run["batch"]:
            known = run_folder.load(host)
            if known.get("report", {}).pop("error", None):
                run_folder.save(known, host)
    for key in ("run", "order", "outcomes"):
        run.pop(key, None)
    kept = ("run", "order", "outcomes", "hosts", "waves", "timeout", "end")
    run.update({key: result[key] for key in kept if key in result})
    if "run" in run:
        run.pop("opens", None)
    elif "order" not in run:
        run.setdefault("end", "failed")
