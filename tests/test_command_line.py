"""Command-line conventions of both scripts: --version, option suggestions and colour."""

import re
import tomllib
import unittest

import coals
import pcfg
from tests.process_support import build_command, build_environment, run_process
from tests.support import ROOT, run_script

COLOUR_SEQUENCE = r"\x1b\[[\d;]*m"


class VersionTests(unittest.TestCase):
    def test_version_option_prints_version_in_pyproject(self):
        pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
        version = pyproject["project"]["version"]
        for script in (coals, pcfg):
            with self.subTest(script.__name__):
                self.assertEqual(script.__version__, version)
                status, stdout, stderr = run_process(build_command(script, "--version"))
                self.assertEqual((status, stderr), (0, ""))
                self.assertEqual(stdout.splitlines(), [f"{script.__name__} {version}"])


class OptionSuggestionTests(unittest.TestCase):
    def get_error(self, script, *arguments):
        """Assert status 2 and no output, and return the only line of standard error."""
        result = run_script(script, *arguments)
        self.assertEqual((result.status, result.stdout), (2, ""))
        [error] = result.stderr.splitlines()
        return error

    def test_mistyped_option_suggests_valid_option(self):
        for script, mistyped, suggestion, value in (
            (coals, "--steps", "--step", 2),
            (coals, "--windwo", "--window", 2),
            (pcfg, "--sampel", "--sample", 5),
            (pcfg, "--pars", "--parse", "the cat slept"),
        ):
            for arguments in ([mistyped, value], [f"{mistyped}={value}"]):
                with self.subTest(arguments):
                    error = self.get_error(script, *arguments)
                    self.assertIn(f"{mistyped} (did you mean {suggestion}?)", error)
            self.assertEqual(run_script(script, suggestion, value).status, 0)

    def test_mistyped_option_after_valid_options_suggests_valid_option(self):
        for script, *arguments in (
            (coals, "--text", "p q", "--fromat", "json"),
            (pcfg, "--parse", "the cat slept", "--fromat", "json"),
        ):
            with self.subTest(script.__name__):
                self.assertIn("(did you mean --format?)", self.get_error(script, *arguments))

    def test_dissimilar_option_is_reported_without_suggestion(self):
        for script in (coals, pcfg):
            with self.subTest(script.__name__):
                error = self.get_error(script, "--zzzzzzzz")
                self.assertIn("--zzzzzzzz", error)
                self.assertNotIn("did you mean", error)


class ForceColorTests(unittest.TestCase):
    def get_redirected_output(self, *arguments, **variables):
        result = run_process(build_command(coals, *arguments), env=build_environment(**variables))
        self.assertEqual(result.status, 0, result.stderr)
        return result.stdout

    def test_force_color_adds_only_colour_to_redirected_tables(self):
        coloured = self.get_redirected_output(FORCE_COLOR="1")
        self.assertRegex(coloured, COLOUR_SEQUENCE)
        self.assertEqual(re.sub(COLOUR_SEQUENCE, "", coloured), self.get_redirected_output())

    def test_no_color_or_empty_force_color_gives_uncoloured_tables(self):
        for variables in ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, {"FORCE_COLOR": ""}):
            with self.subTest(variables):
                output = self.get_redirected_output(**variables)
                self.assertIn("woodchuck", output)
                self.assertNotIn("\x1b", output)

    def test_force_color_does_not_change_other_formats(self):
        for script, *arguments in (
            *((coals, "--step", 2, "--format", name) for name in ("json", "csv", "svg", "latex")),
            *((pcfg, "--format", name) for name in ("json", "csv", "grammar", "latex")),
        ):
            with self.subTest(script=script.__name__, format=arguments[-1]):
                expected = run_script(script, *arguments)
                self.assertEqual(expected.status, 0)
                self.assertEqual(run_script(script, *arguments, env={"FORCE_COLOR": "1"}), expected)

    def test_force_color_keeps_escape_sequences_of_help_intact(self):
        for script in (coals, pcfg):
            with self.subTest(script.__name__):
                command = build_command(script, "--help")
                forced = run_process(command, env=build_environment(FORCE_COLOR="1")).stdout
                self.assertIn("--format", forced)
                self.assertNotIn("\\u001b", forced)
