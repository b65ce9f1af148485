"""Fixtures for tests that run the scripts in subprocesses."""

import os
import subprocess
import sys
import time
from pathlib import Path

from tests.support import ROOT, RunResult

TIMEOUT_SECONDS = 60  # only prevents a defect from blocking the test run
# PYTHONUNBUFFERED hides the errors that occur when buffered output is flushed at exit.
REMOVED_VARIABLES = {"PYTHONUNBUFFERED", "COLUMNS", "FORCE_COLOR", "NO_COLOR"}


def build_environment(**variables):
    """Return the current environment without REMOVED_VARIABLES, and with `variables`."""
    inherited = {name: os.environ[name] for name in os.environ.keys() - REMOVED_VARIABLES}
    return inherited | variables


def build_command(script, *arguments):
    """Return the command line that runs the file of the module `script`."""
    return [sys.executable, script.__file__, *map(str, arguments)]


def run_process(command, **options):
    """Return the RunResult of `command`. `options` are passed to subprocess.run."""
    defaults = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "env": build_environment(),
        "cwd": ROOT,
        "timeout": TIMEOUT_SECONDS,
    }
    process = subprocess.run(command, **defaults | options)
    streams = [(data or b"").decode() for data in (process.stdout, process.stderr)]
    return RunResult(process.returncode, *streams)


def wait_until(predicate):
    """Return the first true value of `predicate()`, or raise TimeoutError."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{predicate.__qualname__} was false for {TIMEOUT_SECONDS} s")
        time.sleep(0.005)
    return value


def list_group_processes(group_id):
    """Return the command line of each live process in `group_id`, by process ID. Linux only."""
    command_lines = {}
    for directory in Path("/proc").glob("[0-9]*"):
        try:
            if os.getpgid(int(directory.name)) != group_id:
                continue
            if "\nState:\tZ" not in (directory / "status").read_text():
                command_lines[int(directory.name)] = (directory / "cmdline").read_bytes()
        except FileNotFoundError, ProcessLookupError:  # the process has exited
            continue
    return command_lines
