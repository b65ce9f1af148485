"""pcfg.py: directories, glob patterns and encodings of input files."""

from pathlib import Path

import pcfg
from tests.pcfg_examples import CAT
from tests.support import PcfgTestCase, run_script


class InputFileTests(PcfgTestCase):
    def test_non_utf8_file_is_rejected_until_encoding_is_given(self):
        for encoding in ("cp1252", "utf-16", "utf-16-le"):
            path = self.write_file("(S café)".encode(encoding))
            self.assert_fails(["--treebank", path], "--encoding")
            sample = self.get_text("--treebank", path, "--encoding", encoding, "--sample", 1)
            self.assertEqual(sample, "café")

    def test_input_error_names_location_and_remedy(self):
        self.assert_fails(self.write_treebank(b"\n\n(S caf\xe9)"), "trees.mrg:3: not valid utf-8")
        self.assert_fails(self.write_treebank(CAT.encode("utf-16-le")), "--encoding", "utf-16")
        self.assert_fails(["--treebank", "-"], "standard input:1:", stdin="(S")

    def test_directory_skips_hidden_files_and_warns_about_empty_ones(self):
        self.write_file("About", "trees/README")
        self.write_file("(S hidden)", "trees/.backup")
        self.assert_fails(["--treebank", self.directory / "trees"], "no files to read")
        self.write_file("(S otters)", "trees/a.mrg")
        self.write_file("", "trees/b.mrg")
        self.assertRegex(
            self.assert_succeeds("--treebank", self.directory / "trees").stderr,
            "no trees in .*b.mrg",
        )

    def test_directory_skips_documentation_files_and_pattern_is_expanded(self):
        for name, text in {"a.mrg": "(S a)", "README": "(c) 2020 (see", "LICENSE.txt": ")"}.items():
            self.write_file(text, name)
        self.assertIn("LICENSE.txt", self.assert_succeeds("--treebank", self.directory).stderr)
        self.assertEqual(self.get_text("--treebank", self.directory / "*.mrg", "--sample", 1), "a")

    def test_double_asterisk_matches_any_depth_and_reads_each_file_once(self):
        for name in ("a.mrg", "x/b.mrg", "x/y/z/c.mrg", "x/ignored.txt"):
            self.write_file(f"(S {Path(name).stem})", f"trees/{name}")
        for pattern in ("trees/**/*.mrg", "trees/**/**/*.mrg"):
            with self.subTest(pattern):
                rules = self.get_json("--treebank", self.directory / pattern)["rules"]
                counts = {rule["rhs"][0]["word"]: rule["count"] for rule in rules}
                self.assertEqual(counts, {"a": 1, "b": 1, "c": 1})

    def test_pdf_word_and_rtf_documents_are_rejected_as_not_plain_text(self):
        for option in ("--treebank", "--grammar"):
            for content in (
                b"%PDF-1.4\n%\xe2\xe3\xcf\xd3",
                b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00\xff\xa4",
                b"{\\rtf1 (S a)}",
                b"\xef\xbb\xbf{\\rtf1 S -> a}",
            ):
                with self.subTest(option, content=content):
                    self.assert_fails([option, self.write_file(content)], "input.txt", "plain text")

    def test_text_that_starts_like_document_signature_is_read(self):
        self.assertEqual(
            self.get_text(*self.write_treebank("%PDF exercise\n(S a)"), "--sample", 1), "a"
        )
        self.assertEqual(self.get_text(*self.write_grammar("PK -> a"), "--sample", 1), "a")

    def test_control_character_is_rejected_and_encoding_is_suggested_only_for_nul_and_c1(self):
        for character, suggests_encoding in {
            "\0": True,
            "\x93": True,
            "\x1b": False,
            "\x7f": False,
        }.items():
            treebank = self.write_treebank(f"(S a)\n(S a{character})")
            with self.subTest(ascii(character)):
                self.assert_fails(treebank, "trees.mrg:2:", repr(character))
                self.assertEqual(
                    "--encoding" in run_script(pcfg, *treebank).stderr, suggests_encoding
                )

    def test_decoding_error_counts_cr_line_endings(self):
        path = self.write_file(b"(S a)\r(S b)\r(S caf\xe9)", "trees.mrg")
        self.assert_fails(["--treebank", path], "trees.mrg:3:", "--encoding")

    def test_unknown_encoding_is_rejected_until_suggested_encoding_is_given(self):
        treebank = ["--treebank", self.write_file("(S café)".encode("cp1252"))]
        self.assert_fails([*treebank, "--encoding", "western"], "'western'", "such as cp1252")
        self.assertEqual(self.get_text(*treebank, "--encoding", "cp1252", "--sample", 1), "café")
