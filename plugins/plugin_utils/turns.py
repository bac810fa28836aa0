"""Opens a batch's turn: it goes on with the run that is under way, or begins a new one."""

import shutil
from typing import Any

from ansible.errors import AnsibleError

from . import plays, run_folder


def _new_run(task: Any, places: dict[str, Any]) -> dict[str, Any]:
    if "run" in run_folder.load():
        raise AnsibleError(
            "this play begins another roll before the last one has ended: "
            "give all its plays the same slipway_hosts"
        )
    shutil.rmtree(run_folder.FOLDER, ignore_errors=True)
    return {"places": places, "had_turn": [], "folders": plays.playbook_folders(task.get_loader())}


def _in_own_play(task: Any, templar: Any, task_vars: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    play, batch = task.get_play(), task_vars["ansible_play_batch"]
    if run.get("play") == play._uuid and not set(batch) & set(run["in_play"]):
        return {**run, "in_play": run["in_play"] + batch}
    own = list(plays.batches_of(play, task, templar))
    pattern = templar.template(task_vars.get("slipway_hosts"))
    scope = plays.hosts_matching(task, pattern) if pattern else own
    strangers = sorted(set(own) - set(scope))
    if strangers:
        raise AnsibleError(f"this play has {', '.join(strangers[:5])}, which slipway_hosts ({pattern}) lacks")
    is_same_roll = len(own) < len(scope) and set(run.get("places", [])) == set(scope)
    if is_same_roll and run.get("end", "finished") == "finished":
        unchecked = dict.fromkeys(own, 0)
    else:
        run = _new_run(task, plays.line_up(task, templar, scope))
        unchecked = {host: place["play"] for host, place in run["places"].items()}
    return {**run, "play": play._uuid, "in_play": list(batch), "unchecked": unchecked}


def open_turn(task: Any, templar: Any, task_vars: dict[str, Any]) -> dict[str, Any]:
    """The run's file for the new turn.

    `unchecked` has the hosts to check first, each with its play, from this one.
    """
    run, batch, part = run_folder.load(), list(task_vars["ansible_play_batch"]), task_vars.get(plays.PART)
    if run.get("end") == "failed":
        return run
    strategy = task.get_play().strategy
    if strategy.endswith(("free", "host_pinned")):
        raise AnsibleError(
            "slipway takes a wave's hosts through each step together, so the "
            f"play needs strategy: linear, not {strategy}"
        )
    if part == "begin":
        run = {**_new_run(task, {host: {} for host in batch}), "unchecked": dict.fromkeys(batch, 0)}
    elif not part:
        run = _in_own_play(task, templar, task_vars, run)
    elif "run" not in run:
        raise AnsibleError("the run ended before its plan, perhaps at a meta task in a preflight hook")
    had_turn = run.get("had_turn", []) + ([] if part else batch)
    is_last = part == "end" if part else set(had_turn) >= set(run["places"])
    opens = part if part in ("begin", "after_control_plane", "end") else "wave"
    return {**run, "had_turn": had_turn, "batch": batch, "opens": opens, "last": is_last}
