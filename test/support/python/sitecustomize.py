"""Lets the tests' playbooks share work that Ansible does again for every run and task.

Python loads this file at its start, as the tests put its folder on PYTHONPATH.
"""

import gc
import marshal
import os
import sys
import tempfile
import zipimport
import zlib
from types import CodeType
from typing import Any

CACHE = os.path.join(os.environ["SLIPWAY_SCRATCH"], f"python-{zlib.crc32(sys.prefix.encode())}")

compile_source = vars(zipimport)["_compile_source"]
make_folder = tempfile.mkdtemp


def compile_once(path: str, source: bytes, *more: Any) -> CodeType:
    """A task's module arrives as a zip of sources, which Python would compile each time."""
    cached = os.path.join(CACHE, f"{os.path.basename(path)}-{zlib.crc32(source)}-{len(source)}")
    if not os.path.exists(cached):
        draft = f"{cached}-{os.getpid()}"
        with open(draft, "wb") as file:
            marshal.dump(compile_source(path, source, *more), file)
        os.replace(draft, cached)
    with open(cached, "rb") as file:
        code: CodeType = marshal.loads(file.read())
    return code


def share_zips(*args: Any, **kwargs: Any) -> Any:
    """A run packs each module that it uses, and keeps the zip in its own temporary folder."""
    folder = make_folder(*args, **kwargs)
    if "ansible-local-" in os.path.basename(os.fsdecode(folder)):
        os.symlink(CACHE, os.path.join(folder, "ansiballz_cache"))
    return folder


os.makedirs(CACHE, exist_ok=True)
vars(zipimport)["_compile_source"] = compile_once
tempfile.mkdtemp = share_zips
gc.set_threshold(100_000)
