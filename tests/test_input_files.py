"""File handling that is the same in both scripts: patterns, text validation and file names."""

import contextlib
import itertools
import json
import os
import re
import unittest

import coals
import pcfg
from tests.support import ScriptTestCase, run_script

# Each is a script and the option that reads its main input. TREE is valid input for both.
MAIN_INPUTS = (coals, "--corpus"), (pcfg, "--treebank")
TREE = "(S (N otters) (V swim))\n"
# A script, the arguments before a path, and valid content for that file.
ALL_INPUTS = (
    (coals, ["--corpus"], "otters swim\n"),
    (coals, ["--stopwords"], "wood\n"),
    (coals, ["--counts"], ",x,y\np,3,1\nq,1,3\n"),
    (coals, ["--evaluate"], "wood chuck 1\nwould could 2\nhow much 3\n"),
    (pcfg, ["--treebank"], TREE),
    (pcfg, ["--evaluate"], TREE),
    (pcfg, ["--grammar"], "S -> 'otters' [1]\n"),
)
CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
ERROR_VALUE = r"input\.txt(?::\d+)?|(?<!\w)'\S+'|--encoding|RTF|PDF"


class InputFileTestCase(ScriptTestCase):
    def get_error(self, script, *arguments, **options):
        """Assert status 2 and no output, and return the only line of standard error."""
        result = run_script(script, *arguments, **options)
        self.assertEqual((result.status, result.stdout), (2, ""), result.stderr)
        self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
        return result.stderr

    def get_result(self, script, *arguments):
        """Return the decoded JSON output of a successful run of `script`."""
        result = run_script(script, *arguments, "--format", "json")
        self.assertEqual(result.status, 0, result.stderr)
        return json.loads(result.stdout)


class PatternTests(InputFileTestCase):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.directory))
        for index, name in enumerate(
            ("data/a.txt", "data/x/b.txt", "data/x/y/z/c.txt", "data/x/d.mrg", "data/.git/e.txt")
        ):
            self.write_file(f"(S (N word{index}) (V swim))", name)

    def assert_pattern_reads(self, pattern, names):
        """Assert that `pattern` lists each of `names` once, and gives their result."""
        expected_paths = list(map(os.path.realpath, names.split()))
        for script, option in MAIN_INPUTS:
            with self.subTest(script=script.__name__, pattern=pattern):
                actual_paths = list(map(os.path.realpath, script.list_files([pattern])))
                self.assertCountEqual(actual_paths, expected_paths)
                expected = self.get_result(script, option, *actual_paths)
                self.assertEqual(self.get_result(script, option, pattern), expected)

    def test_double_star_matches_any_depth(self):
        for pattern in ("data/**/*.txt", "**/*.txt", f"{self.directory}/data/**/*.txt"):
            self.assert_pattern_reads(pattern, "data/a.txt data/x/b.txt data/x/y/z/c.txt")

    def test_single_star_matches_one_level(self):
        self.assert_pattern_reads("data/*/*.txt", "data/x/b.txt")

    def test_pattern_matching_file_and_its_directory_reads_file_once(self):
        for pattern in ("data/**", "data/**/*", "data/**/", "**/**/*.*", "**"):
            names = "data/a.txt data/x/b.txt data/x/y/z/c.txt data/x/d.mrg"
            self.assert_pattern_reads(pattern, names)

    @unittest.skipUnless(os.name == "posix", "requires symbolic links")
    def test_symbolic_link_cycle_reads_each_file_once(self):
        os.symlink("..", "data/x/parent")
        self.assert_pattern_reads("data/**/*.txt", "data/a.txt data/x/b.txt data/x/y/z/c.txt")

    def test_pattern_without_match_is_rejected(self):
        for script, option in MAIN_INPUTS:
            self.assertIn("data/**/*.csv", self.get_error(script, option, "data/**/*.csv"))


class TextValidationTests(InputFileTestCase):
    def test_control_character_is_rejected_with_file_line_and_repr(self):
        for (script, arguments, text), character in itertools.product(
            ALL_INPUTS, "\0\x01\x08\x0e\x1b\x1f\x7f\x80\x85\x9f\ufffe\uffff"
        ):
            is_c1_control = "\x80" <= character <= "\x9f"
            if is_c1_control and arguments == ["--grammar"]:  # valid in a saved grammar
                continue
            with self.subTest(script=script.__name__, option=arguments[0], character=character):
                path = self.write_file(text + re.sub(r"(?<=[a-z])", character, text, count=1))
                error = self.get_error(script, *arguments, path)
                self.assertRegex(error, rf"input\.txt:{text.count('\n') + 1}\b")
                self.assertIn(repr(character), error)
                self.assertEqual("--encoding" in error, is_c1_control or character == "\0", error)

    def test_removing_control_character_makes_file_valid(self):
        for script, arguments, text in ALL_INPUTS:
            with self.subTest(script=script.__name__, option=arguments[0]):
                self.assertTrue(self.get_result(script, *arguments, self.write_file(text)))

    def test_both_scripts_report_same_location_character_and_option(self):
        for data, encoding in (
            (f"{TREE}\x1b".encode(), "utf-8"),
            (TREE.encode("utf-16-le"), "utf-8"),
            ("(S “otters”)".encode("cp1252"), "latin-1"),
            ("(S café)".encode("cp1252"), "utf-8"),
            (rb"{\rtf1 otters}", "utf-8"),
            (rb"(S \ud800)", "unicode-escape"),
            (TREE.encode(), "no-such-encoding"),
        ):
            with self.subTest(data):
                arguments = self.write_file(data), "--encoding", encoding
                coals_values, pcfg_values = (
                    set(re.findall(ERROR_VALUE, self.get_error(script, option, *arguments)))
                    for script, option in MAIN_INPUTS
                )
                self.assertTrue(coals_values)
                self.assertEqual(coals_values, pcfg_values)

    def test_line_number_counts_every_kind_of_line_ending(self):
        for (script, option), line_ending in itertools.product(MAIN_INPUTS, ("\n", "\r\n", "\r")):
            with self.subTest(script=script.__name__, line_ending=line_ending):
                path = self.write_file(f"{TREE}{TREE}\x01".replace("\n", line_ending))
                self.assertRegex(self.get_error(script, option, path), r"txt:3\b")

    def test_white_space_controls_and_bom_are_accepted(self):
        for script, option in MAIN_INPUTS:
            with self.subTest(script.__name__):
                expected = self.get_result(script, option, self.write_file(TREE * 2))
                path = self.write_file(f"\ufeff{TREE}\t\v\f\r\n{TREE}")
                self.assertEqual(self.get_result(script, option, path), expected)

    def test_misdecoded_file_suggests_encoding_that_reads_it(self):
        text = "(S (N café) (V œuvre))"
        for (script, option), (encoding, wrong_encoding) in itertools.product(
            MAIN_INPUTS,
            [("cp1252", "utf-8"), ("cp1252", "latin-1"), ("utf-16", "utf-8"), ("utf-16", "cp1252")],
        ):
            with self.subTest(script=script.__name__, encoding=encoding, wrong=wrong_encoding):
                expected = self.get_result(script, option, self.write_file(text))
                arguments = option, self.write_file(text.encode(encoding)), "--encoding"
                self.assertIn("--encoding", self.get_error(script, *arguments, wrong_encoding))
                self.assertEqual(self.get_result(script, *arguments, encoding), expected)

    def test_rtf_is_rejected_in_any_encoding(self):
        for (script, option), encoding in itertools.product(
            MAIN_INPUTS, ("utf-8", "utf-8-sig", "utf-16")
        ):
            with self.subTest(script=script.__name__, encoding=encoding):
                path = self.write_file(rf"{{\rtf1\ansi {TREE}}}".encode(encoding))
                arguments = option, path, "--encoding", encoding.removesuffix("-sig")
                self.assertRegex(self.get_error(script, *arguments), r"input\.txt.*RTF.*plain text")

    def test_binary_document_is_rejected_and_suggests_plain_text(self):
        for (script, option), data in itertools.product(
            MAIN_INPUTS, (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", b"PK\x03\x04\x14\x00\x08\x08\xb7\x91")
        ):
            with self.subTest(script=script.__name__, data=data):
                error = self.get_error(script, option, self.write_file(data))
                for expected in ("input.txt", "--encoding", "PDF", "Word", "plain text"):
                    self.assertIn(expected, error)

    def test_text_that_mentions_document_signatures_is_accepted(self):
        path = self.write_file(f"%PDF and {{\\rtf are file signatures\n{TREE}")
        for script, option in MAIN_INPUTS:
            with self.subTest(script.__name__):
                self.assertIn("otters", str(self.get_result(script, option, path)))

    def test_standard_input_is_validated(self):
        for script, option in MAIN_INPUTS:
            with self.subTest(script.__name__):
                error = self.get_error(script, option, "-", stdin=f"{TREE}\x1b")
                self.assertRegex(error, r"standard input:2\b.*'\\x1b'")


@unittest.skipUnless(os.name == "posix", "requires control characters in file names")
class FileNameTests(InputFileTestCase):
    def assert_escaped(self, text, character):
        self.assertIn(f"a\\u{ord(character):04x}b.txt", text)
        self.assertNotRegex(text, CONTROL_CHARACTER)

    def test_control_character_is_escaped_in_error(self):
        for (script, option), character in itertools.product(MAIN_INPUTS, "\x1b\x07\r\n\x7f\x9b"):
            with self.subTest(script=script.__name__, character=character):
                name = f"a{character}b.txt"
                for path in (self.directory / "missing" / name, self.write_file(b"\xff", name)):
                    self.assert_escaped(self.get_error(script, option, path), character)

    def test_control_character_is_escaped_in_warning(self):
        paths = self.write_file(TREE), self.write_file("", "a\x1bb.txt")
        for script, option in MAIN_INPUTS:
            with self.subTest(script.__name__):
                result = run_script(script, option, *paths)
                self.assertEqual(result.status, 0)
                self.assert_escaped(result.stderr, "\x1b")

    def test_control_character_is_escaped_in_text_result(self):
        for character, is_terminal in itertools.product("\x1b\x07\x7f\x9b", (False, True)):
            path = self.write_file(TREE, f"a{character}b.txt")
            for script, *arguments in (
                (coals, "--corpus", path, path, "--cell", "otters", "swim"),
                (pcfg, "--treebank", path, "--rule", "S -> N V"),
                (pcfg, "--evaluate", path, "--against", path, "--trace"),
            ):
                with self.subTest(arguments=arguments, is_terminal=is_terminal):
                    options = {"is_terminal": is_terminal, "env": {"NO_COLOR": "1"}}
                    self.assert_escaped(run_script(script, *arguments, **options).stdout, character)

    def test_json_result_keeps_file_name_without_raw_control_characters(self):
        path = self.write_file(TREE, "a\x1b\x9bb.txt")
        arguments = "--treebank", path, "--rule", "S -> N V", "--format", "json"
        output = run_script(pcfg, *arguments, is_terminal=True).stdout
        self.assertEqual(json.loads(output)["trees"][0]["file"], str(path))
        self.assertNotRegex(output, CONTROL_CHARACTER)
