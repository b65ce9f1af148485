"""Both scripts as processes: imports, standard streams, exit statuses and interrupts."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import unittest
from functools import partial
from unittest import mock

import coals
import pcfg
from tests.process_support import build_command, build_environment, run_process
from tests.support import ScriptTestCase, run_script

SCRIPTS = coals, pcfg
# Output that fits the stream's buffer fails when it is flushed; larger output, when it is written.
SMALL_OUTPUT_COMMANDS = [
    (coals, "--cell", "a", "a"),
    (pcfg, "--sample", 1),
    *itertools.product(SCRIPTS, ["--help", "--version"]),
]
LARGE_OUTPUT_COMMANDS = [
    (coals, "--text", " ".join(f"w{index}" for index in range(200)), "--top", 200),
    (pcfg, "--sample", 999_999),
]
OUTPUT_COMMANDS = SMALL_OUTPUT_COMMANDS + LARGE_OUTPUT_COMMANDS
WARNING_COMMANDS = [
    (coals, "--top", 2, "--format", "json"),
    (pcfg, "--parse", "The cat slept.", "--format", "json"),
]
ERROR_COMMANDS = [(coals, "--corpus", "missing.txt"), (pcfg, "--treebank", "missing.mrg")]

requires_posix = unittest.skipUnless(os.name == "posix", "requires a POSIX shell")
requires_full_device = unittest.skipUnless(os.path.exists("/dev/full"), "requires /dev/full")


def run_with_redirection(redirection, script, *arguments):
    """Return the RunResult of `script` under a shell `redirection`, such as ">&-"."""
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    return run_process([*shell, *build_command(script, *arguments)])


def run_with_closed_pipe(stream_name, script, *arguments):
    """Return the RunResult of `script`, where `stream_name` is a pipe without a reader."""
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with open(write_descriptor, "wb") as pipe:
        return run_process(build_command(script, *arguments), **{stream_name: pipe})


class ImportTests(ScriptTestCase):
    def test_import_prints_nothing(self):
        self.assertEqual(run_process([sys.executable, "-c", "import coals, pcfg"]), (0, "", ""))

    def test_coals_runs_without_other_files_or_site_packages(self):
        script_path = shutil.copy(coals.__file__, self.directory)
        result = run_process([sys.executable, "-S", script_path], cwd=self.directory)
        self.assertEqual(result.status, 0, result.stderr)
        self.assertIn("T = 560", result.stdout)


class StandardOutputTests(unittest.TestCase):
    def assert_redirection_fails(self, redirection, substring):
        """Assert status 2 and one error line with `substring`, for each of OUTPUT_COMMANDS."""
        for script, *arguments in OUTPUT_COMMANDS:
            with self.subTest(script=script.__name__, option=arguments[0]):
                result = run_with_redirection(redirection, script, *arguments)
                self.assertEqual(result.status, 2, result.stderr)
                self.assertRegex(result.stderr, rf"\A{script.__name__}: error: .*{substring}.*\n\Z")

    @requires_full_device
    def test_full_device_gives_one_error_line(self):
        self.assert_redirection_fails("> /dev/full", "[Nn]o space")

    @requires_posix
    def test_closed_descriptor_gives_one_error_line(self):
        self.assert_redirection_fails(">&-", "output")

    def test_pipe_closed_before_output_exits_silently_with_141(self):
        for script, *arguments in OUTPUT_COMMANDS:
            with self.subTest(script=script.__name__, option=arguments[0]):
                self.assertEqual(run_with_closed_pipe("stdout", script, *arguments), (141, "", ""))

    def test_pipe_closed_after_first_line_exits_silently_with_141(self):
        for command in LARGE_OUTPUT_COMMANDS:
            with subprocess.Popen(
                build_command(*command),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=build_environment(),
            ) as process:
                self.assertTrue(process.stdout.readline())
                process.stdout.close()
                self.assertEqual((process.stderr.read(), process.wait()), (b"", 141))


class StandardErrorTests(unittest.TestCase):
    def assert_only_diagnostics_are_lost(self, run_command):
        """Assert that `run_command` gives the status and output of a run with a working stderr."""
        for commands, status in ((WARNING_COMMANDS, 0), (ERROR_COMMANDS, 2)):
            for script, *arguments in commands:
                with self.subTest(script=script.__name__, status=status):
                    expected = run_script(script, *arguments)
                    self.assertTrue(expected.stderr)
                    result = run_command(script, *arguments)
                    self.assertEqual(result.status, status)
                    self.assertEqual(result.stdout.splitlines(), expected.stdout.splitlines())

    @requires_posix
    def test_closed_descriptor_loses_only_diagnostics(self):
        self.assert_only_diagnostics_are_lost(partial(run_with_redirection, "2>&-"))

    @requires_full_device
    def test_full_device_loses_only_diagnostics(self):
        self.assert_only_diagnostics_are_lost(partial(run_with_redirection, "2> /dev/full"))

    def test_closed_pipe_loses_only_diagnostics(self):
        self.assert_only_diagnostics_are_lost(partial(run_with_closed_pipe, "stderr"))

    @requires_full_device
    def test_unwritable_output_and_error_streams_exit_with_2(self):
        for script, redirection in itertools.product(SCRIPTS, ["> /dev/full 2>&1", ">&- 2>&-"]):
            with self.subTest(script=script.__name__, redirection=redirection):
                self.assertEqual(run_with_redirection(redirection, script).status, 2)

    def test_progress_is_shown_only_on_terminal_and_then_erased(self):
        for script in SCRIPTS:
            with mock.patch("time.monotonic", side_effect=itertools.count()):
                terminal_stderr = run_script(script, is_terminal=True).stderr
                self.assertRegex(terminal_stderr, r"(?s)Reading +\d+%.* \r$")
                self.assertEqual(run_script(script).stderr, "")


class StandardInputTests(unittest.TestCase):
    @unittest.skipUnless(sys.platform == "linux", "requires an address-space limit")
    def test_one_line_is_read_under_300_mb_address_space_limit(self):
        shell = ["sh", "-c", 'ulimit -v 300000 && exec "$@"', "sh"]
        for script, option, key, expected in (
            (coals, "--corpus", "total", 22),  # 2 * (4 + 4 + 3)
            (pcfg, "--parse", "parse_count", 1),
        ):
            with self.subTest(script.__name__):
                command = build_command(script, option, "-", "--format", "json")
                result = run_process([*shell, *command], input=b"the cat slept\n")
                self.assertEqual(result.status, 0, result.stderr)
                self.assertEqual(json.loads(result.stdout)[key], expected)

    def test_input_of_several_megabytes_is_read_completely(self):
        padding = b" " * 2_500_000
        for script, option, first, second in (
            (coals, "--corpus", b"otters", b"swim"),
            (pcfg, "--treebank", b"(S otters)\n", b"(S swim)"),
        ):
            with self.subTest(script.__name__):
                command = build_command(script, option, "-", "--format", "json")
                expected = run_process(command, input=first + b" " + second)
                self.assertIn("swim", expected.stdout)
                self.assertEqual(run_process(command, input=first + padding + second), expected)

    @requires_posix
    def test_closed_descriptor_gives_one_error_line(self):
        for script, option in ((coals, "--corpus"), (pcfg, "--parse")):
            with self.subTest(script.__name__):
                result = run_with_redirection("<&-", script, option, "-")
                self.assertEqual((result.status, result.stdout), (2, ""))
                self.assertRegex(
                    result.stderr, rf"\A{script.__name__}: error: .*standard input.*\n\Z"
                )


class InterruptTests(unittest.TestCase):
    def test_ctrl_c_exits_silently_with_130(self):
        for script in SCRIPTS:
            with mock.patch.object(script, "build_parser", side_effect=KeyboardInterrupt):
                self.assertEqual(run_script(script), (130, "", ""))
