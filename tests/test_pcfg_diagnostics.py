"""pcfg.py: the form of errors and warnings, on the command line and in the Python API."""

import re
from math import exp
from unittest import mock

import pcfg
from tests.support import PcfgTestCase, run_script

OPTION_PATTERN = r"--[a-z]"


class DiagnosticFormatTests(PcfgTestCase):
    def test_error_has_program_severity_location_problem_and_remedy(self):
        grammar = self.write_grammar("S -> N [1] ⏎ N -> otters [3] | herons [1]")
        self.assertEqual(
            run_script(pcfg, *grammar).stderr,
            f"pcfg: error: {grammar[1]}:2: the probabilities of N sum to 4, not 1; "
            "use --as-given to keep the numbers unchanged, or --normalize to rescale them\n",
        )

    def test_each_grammar_warning_has_its_own_line(self):
        grammar = self.write_grammar("Week 3 ⏎ N -> otters ⏎ S -> N PP")
        lines = self.assert_succeeds(*grammar).stderr.splitlines()
        prefix = re.escape(f"pcfg: warning: {grammar[1]}")
        locations = [re.match(rf"{prefix}(:\d)?: [a-z]", line)[1] for line in lines]
        self.assertEqual(locations, [":1", ":3", ":3", None])

    def test_format_assertion_rejects_other_forms(self):
        stderr = "pcfg: warning: a\n\rReading  50%\r      \rpcfg: error: b\n"
        self.assertEqual(self.assert_diagnostic_format(stderr), ["warning", "error"])
        for stderr in ("pcfg: a\n", "Read a.\n", "pcfg: error: a\n  b\n", "pcfg: error: a"):
            self.assertRaises(AssertionError, self.assert_diagnostic_format, stderr)

    def test_parse_failure_counts_longest_constituents(self):
        self.assert_fails(["--parse", "the cat"], "constituent is 'the cat' (NP)", status=1)
        self.assert_fails(["--parse", "cat the"], "are 'cat' (N), 'the' (Det)", status=1)

    def test_unknown_option_is_suggested_only_if_it_is_absent(self):
        arguments = *self.write_treebank("(S otters) (S otters)"), "--parse", "herons"
        suggestion = "use --unknown"
        self.assert_fails(arguments, "no terminal 'herons'", suggestion, status=1)
        stderr = run_script(pcfg, *arguments, "--unknown").stderr
        self.assertIn("no terminal 'herons'", stderr)
        self.assertNotIn(suggestion, stderr)

    def test_rejected_line_is_quoted(self):
        grammar = self.write_grammar("S -> N N ⏎ N -> otters ⏎ herons")
        self.assert_fails(grammar, "rules.txt:3: expected a rule", "found 'herons'")

    def test_unary_cycle_below_stated_limit_is_parsed(self):
        grammar = self.write_grammar("S -> S [0.9999999999] | a [1e-10]")
        self.assert_fails([*grammar, "--parse", "a"], "must be below 1 - 1e-09")
        grammar = self.write_grammar("S -> S [0.99999999] | a [1e-8]")
        self.assertAlmostEqual(self.get_probability(*grammar, "--parse", "a"), 1)

    def test_unmatched_bracket_can_be_matched_removed_or_quoted(self):
        self.assert_fails(self.write_grammar("S -> a [ b"), "match or remove it", "quote it: '['")
        self.assertEqual(self.get_probabilities("S -> a b"), {"S -> 'a' 'b'": 1})
        self.assertEqual(self.get_probabilities("S -> a '[' b"), {"S -> 'a' '[' 'b'": 1})
        self.assert_fails(self.write_grammar("S -> a [1"), "match or remove it")
        self.assertEqual(self.get_probabilities("S -> a [1]"), {"S -> 'a'": 1})


class ParameterNameTests(PcfgTestCase):
    """A message names a Python parameter in the library, and its option on the command line."""

    def assert_names(self, library_message, stderr, options_by_parameter):
        """Assert that `library_message` has only the parameters, and `stderr` only the options."""
        self.assertNotRegex(library_message, OPTION_PATTERN)
        self.assertRegex(stderr, OPTION_PATTERN)
        for parameter, option in options_by_parameter.items():
            self.assertIn(parameter, library_message)
            self.assertIn(option, stderr)
            self.assertNotIn(parameter, stderr)

    def get_error(self, function, *arguments, **options):
        """Return the message of the InputError that `function` raises."""
        with self.assertRaises(pcfg.InputError) as context:
            function(*arguments, **options)
        return str(context.exception)

    def test_reader_error_names_parameter_or_option(self):
        weight_names = {"as_given=True": "--as-given", "normalize=True": "--normalize"}
        for option, content, names in (
            ("--grammar", "S -> a [0.5]", weight_names),
            ("--grammar", "S -> a [0.5] | ...", weight_names),
            ("--grammar", "S -> 'a' X", {"as_given=True": "--as-given"}),
            ("--grammar", "(S (N otters))", {"read_treebank": "--treebank"}),
            ("--grammar", b"S -> caf\xe9", {"encoding=": "--encoding"}),
            ("--treebank", "S -> 'a'", {"read_grammar": "--grammar"}),
            ("--treebank", b"(S caf\xe9)", {"encoding=": "--encoding"}),
            ("--treebank", "(S a)".encode("utf-16-le"), {"encoding=": "--encoding"}),
        ):
            with self.subTest(content):
                path = self.write_file(content)
                read_file = pcfg.read_grammar if option == "--grammar" else pcfg.read_treebank
                stderr = run_script(pcfg, option, path).stderr
                self.assert_names(self.get_error(read_file, path), stderr, names)

    def test_grammar_warning_names_parameter_or_option(self):
        for text, names in {
            "3 S a ⏎ 1 S b": {"as_given=True": "--as-given"},
            "S -> N 1 ⏎ ROOT_S -> N 1 ⏎ N -> otters 1": {"start=": "--start"},
        }.items():
            with self.subTest(text):
                reporter = mock.Mock()
                pcfg.read_grammar(self.write_grammar(text)[1], reporter=reporter)
                [call] = reporter.warn.call_args_list
                message = pcfg.format_message(call.args[0])
                self.assert_names(message, self.get_warnings(text), names)

    def test_step_limit_error_names_parameter_or_option(self):
        arguments = self.write_grammar("S -> A [1] ⏎ A -> a [1]")
        grammar = pcfg.read_grammar(arguments[1])
        message = self.get_error(pcfg.Sampler(grammar, max_steps=1).sample_derivation)
        stderr = run_script(pcfg, *arguments, "--sample", 1, "--max-steps", 1).stderr
        self.assert_names(message, stderr, {"max_steps=1": "--max-steps 1"})
        self.assertEqual(pcfg.Sampler(grammar, max_steps=2).sample_derivation()[1], ["a"])

    def test_suggested_parameters_load_the_file(self):
        path = self.write_file("S -> café [0.5]".encode("cp1252"))
        for options, expected in (({"as_given": True}, 0.5), ({"normalize": True}, 1)):
            grammar = pcfg.read_grammar(path, encoding="cp1252", **options)
            self.assertAlmostEqual(exp(pcfg.score(grammar, "(S café)")), expected)

    def test_every_parameter_maps_to_existing_options(self):
        help_text = pcfg.build_parser().format_help()
        for parameter in pcfg.Parameter:
            for option in pcfg.OPTION_NAMES[parameter].split(" or "):
                self.assertIn(f"\n  {option} ", help_text)
