"""Both scripts in IDLE, on limited terminals and on Windows, each simulated with mocks."""

import ctypes
import errno
import io
import itertools
import os
import stat
from types import SimpleNamespace
from unittest import mock

import coals
import pcfg
from tests.process_support import build_command, run_process
from tests.support import CoalsTestCase, MemoryStream, ScriptTestCase, run_script

SCRIPTS = coals, pcfg


class IdleStream(io.StringIO):
    """A standard stream as in IDLE: isatty() is true, but there is no file descriptor."""

    def isatty(self):
        return True


def patch_clock():
    """Return a patch that advances time.monotonic by 1 s per call, so that progress is due."""
    return mock.patch("time.monotonic", side_effect=itertools.count())


def run_in_idle(script, *arguments):
    """Return the exit status, standard output and standard error of `script` in IDLE."""
    streams = {name: IdleStream() for name in ("stdin", "stdout", "stderr")}
    with (
        mock.patch.multiple("sys", **streams),
        mock.patch("os.get_terminal_size", side_effect=OSError),
        mock.patch.dict(os.environ, COLUMNS="", FORCE_COLOR=""),
        patch_clock(),
    ):
        status = script.main(list(arguments))
    return status, streams["stdout"].getvalue(), streams["stderr"].getvalue()


class TerminalTests(CoalsTestCase):
    def test_idle_output_is_uncoloured_and_80_columns_wide(self):
        for script in SCRIPTS:
            self.assertEqual(run_in_idle(script), (0, run_script(script).stdout, ""))

    def test_standard_input_in_idle_is_rejected(self):
        for script, option in ((coals, "--corpus"), (pcfg, "--parse")):
            status, _, stderr = run_in_idle(script, option, "-")
            self.assertEqual(status, 2)
            self.assertRegex(stderr, r"standard input.*file")

    def test_dumb_terminal_has_no_colour_or_progress(self):
        for script in SCRIPTS:
            with patch_clock():
                result = run_script(script, is_terminal=True, env={"TERM": "dumb"})
                self.assertEqual(result, run_script(script))

    def test_default_table_is_not_split_in_pipe(self):
        lines = run_process(build_command(coals, "--step", 2)).stdout.splitlines()
        self.assertEqual([len(line.split()) for line in lines if line.startswith("how ")], [14])

    def test_windows_console_has_colour_only_if_it_enables_ansi_escapes(self):
        for is_console, accepts_mode in ((True, True), (True, False), (False, True)):
            windll = mock.Mock()
            windll.kernel32.GetConsoleMode.return_value = int(is_console)
            windll.kernel32.SetConsoleMode.return_value = int(accepts_mode)
            with (
                mock.patch.object(ctypes, "windll", windll, create=True),
                mock.patch("sys.platform", "win32"),
            ):
                self.assertEqual(coals.enable_ansi_escapes(), is_console and accepts_mode)
        for supports_ansi in (True, False):
            output = self.assert_succeeds(is_terminal=True, supports_ansi=supports_ansi).stdout
            self.assertEqual("\x1b" in output, supports_ansi)


class WindowsTests(ScriptTestCase):
    def test_einval_is_closed_pipe_on_windows_only(self):
        for script, (platform, error_number, expected_status) in itertools.product(
            SCRIPTS,
            [
                ("win32", errno.EINVAL, 141),
                ("win32", errno.EPIPE, 141),
                ("win32", errno.ENOSPC, 2),
                ("linux", errno.EINVAL, 2),
                ("linux", errno.EPIPE, 141),
                ("linux", errno.ENOSPC, 2),
            ],
        ):
            with (
                self.subTest(script=script.__name__, platform=platform, errno=error_number),
                open(os.devnull, "w", encoding="utf-8") as stdout,
            ):
                stdout.write = mock.Mock(side_effect=OSError(error_number, "simulated failure"))
                stderr = MemoryStream()
                with (
                    mock.patch.multiple("sys", stdout=stdout, stderr=stderr, platform=platform),
                    mock.patch.dict(os.environ, NO_COLOR="1"),
                ):
                    self.assertEqual(script.main([]), expected_status)
                expected_stderr = (
                    r"\A.*simulated failure.*\n\Z" if expected_status == 2 else r"\A\Z"
                )
                self.assertRegex(stderr.get_text(), expected_stderr)

    def test_trees_are_drawn_in_ascii_only_when_redirected(self):
        arguments = "--sample", 1, "--seed", 3, "--trees"
        redirected_output = run_script(pcfg, *arguments, is_windows=True).stdout
        self.assertTrue(redirected_output.isascii())
        self.assertIn("+---+----+", redirected_output)
        terminal_output = run_script(pcfg, *arguments, is_windows=True, is_terminal=True).stdout
        self.assertIn("┌───┴────┐", terminal_output)

    def test_hidden_files_are_skipped(self):
        for name in ("a.txt", "desktop.ini", "Thumbs.db", "hidden.txt", "hidden/b.txt"):
            self.write_file("(S a)", name)
        real_lstat = os.lstat

        def get_windows_stat(path):
            attributes = stat.FILE_ATTRIBUTE_HIDDEN if "hidden" in os.path.basename(path) else 0
            return SimpleNamespace(st_mode=real_lstat(path).st_mode, st_file_attributes=attributes)

        for script, pattern in itertools.product(SCRIPTS, ("", "*", "**", "**/*.txt")):
            with self.subTest(script=script.__name__, pattern=pattern):
                with mock.patch("os.lstat", get_windows_stat):
                    paths = list(script.list_files([self.directory / pattern]))
                self.assertEqual(paths, [str(self.directory / "a.txt")])
