"""Shared test fixtures: in-process command-line runs and temporary input files."""

import io
import json
import os
import re
import tempfile
import unittest
from collections import namedtuple
from math import exp
from pathlib import Path
from unittest import mock

import coals
import pcfg

ROOT = Path(__file__).resolve().parent.parent
RunResult = namedtuple("RunResult", "status stdout stderr")


class MemoryStream(io.TextIOWrapper):
    """An in-memory standard stream that can simulate a terminal."""

    def __init__(self, data=b"", encoding="utf-8", *, is_terminal=False):
        super().__init__(io.BytesIO(data), encoding=encoding, newline="\n")
        self.isatty = lambda: is_terminal

    def get_text(self):
        self.flush()
        return self.buffer.getvalue().decode(self.encoding)


def run_script(
    script,
    *arguments,
    stdin="",
    is_terminal=False,
    supports_ansi=True,
    encoding="utf-8",
    env=None,
    is_windows=False,
):
    """Call `script.main(arguments)` with an output width of 80, and return its RunResult."""
    stdout = MemoryStream(encoding=encoding, is_terminal=is_terminal)
    stderr = MemoryStream(is_terminal=is_terminal)
    variables = {"COLUMNS": "80", "NO_COLOR": "", "FORCE_COLOR": "", "TERM": "xterm"}
    with (
        mock.patch.multiple(
            "sys", stdin=MemoryStream(stdin.encode()), stdout=stdout, stderr=stderr
        ),
        mock.patch("coals.enable_ansi_escapes", return_value=supports_ansi),
        mock.patch("sys.platform", "win32" if is_windows else "linux"),
        mock.patch.dict(os.environ, variables | (env or {})),
    ):
        status = script.main(list(map(str, arguments)))
    return RunResult(status, stdout.get_text(), stderr.get_text())


class ScriptTestCase(unittest.TestCase):
    """Base class for tests of the module in `script`, with a temporary directory."""

    script = None

    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write_file(self, content, name="input.txt"):
        """Write `content` (text or bytes) to `name` in the directory, and return the path."""
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def assert_diagnostic_format(self, stderr):
        """Assert that each line of `stderr` is an error or a warning; return their severities."""
        severities = []
        without_progress = re.sub(r"\r.*\r", "", stderr)
        for line in without_progress.splitlines(keepends=True):
            match = re.fullmatch(rf"{self.script.__name__}: (error|warning): \S.*\n", line)
            self.assertIsNotNone(match, f"malformed diagnostic: {line!r}")
            severities.append(match[1])
        return severities

    def assert_succeeds(self, *arguments, **options):
        """Assert exit status 0 and no diagnostic other than warnings, and return the RunResult."""
        result = run_script(self.script, *arguments, **options)
        self.assertEqual(result.status, 0, result.stderr)
        self.assertNotIn("error", self.assert_diagnostic_format(result.stderr), result.stderr)
        return result

    def assert_fails(self, arguments, *substrings, status=2, max_warnings=1, **options):
        """Assert `status`, no output, and one error line; the diagnostics have all `substrings`."""
        result = run_script(self.script, *arguments, **options)
        self.assertEqual((result.status, result.stdout), (status, ""), result.stderr)
        severities = self.assert_diagnostic_format(result.stderr)
        self.assertEqual(severities[-1:], ["error"], result.stderr)
        self.assertEqual(severities.count("error"), 1, result.stderr)
        self.assertLessEqual(severities.count("warning"), max_warnings, result.stderr)
        for substring in substrings:
            self.assertIn(substring, result.stderr)

    def get_text(self, *arguments, **options):
        """Return the standard output of a successful run, with white space collapsed."""
        return " ".join(self.assert_succeeds(*arguments, **options).stdout.split())

    def get_json(self, *arguments, **options):
        """Return the decoded output of a successful run with --format json."""
        return json.loads(self.assert_succeeds(*arguments, "--format", "json", **options).stdout)


class CoalsTestCase(ScriptTestCase):
    script = coals

    def write_counts(self, text):
        """Write a count matrix file, and return the arguments that select it."""
        return "--counts", self.write_file(text, "counts.csv")


def load_grammar(text, **options):
    """Return the grammar in `text`, where " ⏎ " denotes a line break."""
    return pcfg.grammar_from_text(text.replace(" ⏎ ", "\n"), **options)


class PcfgTestCase(ScriptTestCase):
    script = pcfg

    def write_grammar(self, text):
        """Write a grammar file, and return the arguments that select it."""
        return "--grammar", self.write_file(text.replace(" ⏎ ", "\n"), "rules.txt")

    def write_treebank(self, text):
        """Write a treebank file, and return the arguments that select it."""
        return "--treebank", self.write_file(text, "trees.mrg")

    def save_grammar(self, *arguments):
        """Save the grammar of `arguments`, and return the arguments that load it."""
        text = self.assert_succeeds(*arguments, "--format", "grammar").stdout
        return "--grammar", self.write_file(text, "g.pcfg")

    def get_probabilities(self, text, **options):
        """Return the rule probabilities of the grammar in `text`, keyed by rule string."""
        return {str(rule): p for rule, p in load_grammar(text, **options).probability.items()}

    def get_warnings(self, text, *arguments):
        """Return the warnings for the grammar in `text`, each from its file name onwards."""
        stderr = self.assert_succeeds(*self.write_grammar(text), *arguments).stderr
        return stderr.replace(f"pcfg: warning: {self.directory}{os.sep}", "")

    def get_probability(self, *arguments, **options):
        """Return the probability that --parse or --score reports."""
        return exp(self.get_json(*arguments, **options)["log_probability"])
