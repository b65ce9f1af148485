"""coals.py: reading texts and stop lists."""

import os
import unittest
from unittest import mock

import coals
from tests.support import CoalsTestCase


class TokenizationTests(CoalsTestCase):
    def test_unicode_text_is_normalised_and_split(self):
        for text, tokens in {
            "किताब पढ़ो।": ["किताब", "पढ़ो", "।"],
            "İki iki I\u0307ki": ["iki"] * 3,
            "Don’t don't": ["don't", "don't"],
            "caf\xe9 cafe\u0301": ["caf\xe9", "caf\xe9"],
            "“well-known”…": ['"', "well", "-", "known", '"', ".", ".", "."],
            "'tis dogs' _x_": ["'", "tis", "dogs", "'", "_", "x", "_"],
            "wood\xadchuck ﬁsh\u200bpie": ["woodchuck", "fish", "pie"],
        }.items():
            self.assertEqual(coals.tokenize(text), tokens)

    def test_control_character_separates_words(self):
        self.assertEqual(coals.tokenize("otters\x07swim"), ["otters", "swim"])

    def test_vocabulary_word_is_not_normalised_twice(self):
        decomposed = "e\xad\u0301"  # without its soft hyphen, it would compose
        self.assertEqual(self.get_json("--text", decomposed)["rows"], ["e\u0301"])


class SegmentationTests(CoalsTestCase):
    def test_unsegmented_text_warns(self):
        for text in (
            "水獭吃鱼。苍鹭吃蛙。",
            "水獭吃鱼\n苍鹭吃蛙",
            "Otters\n水獭每天早上在河里吃鱼。 苍鹭每天晚上在河边吃蛙。",
            "カワウソは魚を食べます。",
            "นากกินปลาในแม่น้ำทุกวัน นกกินกบในทุ่งนาทุกคืน",
        ):
            self.assertIn("word segmentation", self.assert_succeeds("--text", text).stderr)

    def test_segmented_text_does_not_warn(self):
        for text, token_count in {
            "水獭 吃 鱼 。": 4,
            "我 喜欢 计算机。": 4,
            "计算机 语言学": 2,
            "コンピューター を 使う": 3,
            "นาก กิน ปลา": 3,
            "the otter (欧亚水獭) eats fish": 7,
            "수달은 물고기를 먹는다": 3,
        }.items():
            result = self.assert_succeeds("--text", text)
            self.assertStartsWith(result.stdout, f"{token_count} tokens")
            self.assertEqual(result.stderr, "")


class InputFileTests(CoalsTestCase):
    def test_bom_crlf_and_spacing_do_not_change_tables(self):
        variant = "\ufeff" + coals.WOODCHUCK.replace("? ", "?\r\n\r\n\t").replace(" a ", "\xa0a ")
        self.assertEqual(self.get_json("--corpus", self.write_file(variant)), self.get_json())

    def test_other_encodings_require_encoding_option(self):
        for encoding in ("cp1252", "utf-16", "utf-16-le"):
            path = self.write_file("café crème".encode(encoding))
            self.assert_fails(["--corpus", path], "--encoding", path.name)
            rows = self.get_json("--corpus", path, "--encoding", encoding)["rows"]
            self.assertEqual(rows, ["café", "crème"])
        self.assert_fails(["--corpus", path, "--encoding", "klingon"], "klingon")

    def test_directory_gives_its_visible_files(self):
        for name, text in {"a.txt": "p", "deep/b.txt": "q", ".git/c": "r", ".d": "s"}.items():
            self.write_file(text, name)
        self.assertEqual(self.get_json("--corpus", self.directory)["rows"], ["p", "q"])

    def test_documentation_in_directory_is_skipped(self):
        for name, text in {"a.txt": "p q", "README.md": "r", "LICENSE": "s"}.items():
            self.write_file(text, name)
        self.assertEqual(self.get_json("--corpus", self.directory)["rows"], ["p", "q"])
        self.assertIn("README.md", self.assert_succeeds("--corpus", self.directory).stderr)
        self.assertEqual(self.get_json("--corpus", self.directory / "*.txt")["rows"], ["p", "q"])

    def test_invalid_files_are_rejected_with_cause(self):
        self.assert_fails(["--corpus", self.write_file("")], "input.txt", "no words")
        self.assert_fails(["--corpus", self.write_file(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3")], "PDF")
        self.assert_fails(["--corpus", self.directory / "missing.txt"], "missing.txt")
        self.assert_fails(
            ["--corpus", self.write_file("\x1b[32mgreen\x1b[0m")], r"character '\x1b'"
        )
        self.assert_fails(["--text", " "], "no words")

    def test_blank_files_are_rejected(self):
        blank = self.write_file("\ufeff \n", "blank.txt")
        self.assert_fails(["--corpus", blank], "blank.txt: the file has no words")
        self.assert_fails(["--stopwords", blank], "blank.txt: the file has no words")
        self.assert_fails(["--evaluate", blank], "expected two words and a rating on each line")
        self.assert_fails(
            ["--corpus", self.write_file("About", "notes/README").parent], "no files to read"
        )

    def test_utf_16_without_bom_suggests_encoding(self):
        self.assert_fails(
            ["--corpus", self.write_file("p q".encode("utf-16-le"))], "--encoding", "utf-16"
        )

    def test_recursive_pattern_reads_each_file_once_at_any_depth(self):
        for name, text in {"a.txt": "p", "x/b.txt": "q", "x/y/c.txt": "r", ".z/d.txt": "s"}.items():
            self.write_file(text, name)
        self.write_file("t", "x/README")
        (self.directory / "empty").mkdir()
        for pattern in ("**/*.txt", "**", "**/", "**/**/*.txt"):
            text = self.get_text("--corpus", os.path.join(self.directory, pattern))
            self.assertStartsWith(text, "3 tokens in 3 files, 3 word types", pattern)

    def test_control_character_is_rejected_with_its_line(self):
        for char in "\x00\x07\x1a\x7f\x85\ufffe\uffff":
            path = self.write_file(f"p\né {char}q")
            location = coals.format_location(str(path), 2)
            suggestion = ", or set --encoding" if char in "\x00\x85" else "\n"
            expected = f"{location}: invalid character {char!r}; remove it{suggestion}"
            for option in ("--corpus", "--stopwords", "--counts", "--evaluate"):
                self.assert_fails([option, path], expected)
        rows = self.get_json("--corpus", self.write_file("p\fq\vr\ts\r\n"))["rows"]
        self.assertEqual(rows, ["p", "q", "r", "s"])

    def test_cp1252_read_as_latin_1_suggests_encoding(self):
        options = "--corpus", self.write_file("don’t".encode("cp1252")), "--encoding"
        self.assert_fails([*options, "latin-1"], r"'\x92'", "such as cp1252")
        self.assertEqual(self.get_json(*options, "cp1252")["rows"], ["don't"])

    def test_rtf_is_rejected_in_any_encoding(self):
        for encoding in ("utf-8", "utf-16-le"):
            path = self.write_file("\ufeff{\\rtf1 p q}".encode(encoding))
            self.assert_fails(["--corpus", path, "--encoding", encoding], "RTF", "plain text")

    def test_python_decoding_error_names_parameter(self):
        path = self.write_file("café".encode("cp1252"))
        with self.assertRaisesRegex(coals.InputError, "set encoding= to"):
            coals.read_texts(path)
        self.assertEqual(coals.read_texts(path, encoding="cp1252"), ["café"])

    def test_input_longer_than_one_chunk_is_read_completely(self):
        for chunk_size in (1, 2, 3, 6):
            with mock.patch.object(coals, "CHUNK_SIZE", chunk_size):
                rows = self.get_json("--corpus", "-", stdin="p é q")["rows"]
            self.assertEqual(rows, ["é", "p", "q"])

    @unittest.skipIf(os.name == "nt", "Windows file names cannot contain control characters")
    def test_control_characters_in_file_name_are_escaped(self):
        path = self.write_file("p q", "a\x1b[2J\nb.txt")
        escaped = r"a\u001b[2J\u000ab.txt"
        self.assertIn(escaped, self.get_text("--corpus", path, path, "--cell", "p", "q"))
        self.assert_fails(["--corpus", f"{path}.missing"], escaped)

    def test_error_includes_file_and_line(self):
        self.assert_fails(["--corpus", self.write_file(b"p\nq\ncaf\xe9")], ":3: not utf-8")
        self.assert_fails(["--counts", "-"], "standard input:3", stdin=",x\np,1\nq,many")


class StopListTests(CoalsTestCase):
    def test_stop_list_formats_give_expected_words(self):
        for text, expected in {
            "the | river words follow\n | a comment\n|\n": "the",
            "# -----\r#\rthe": "the",
            "river-side the": "the",
            "the, ., ?": "the . ?",
            "the,.,?": "the . ?",
            "the\n,\n'": "the , '",
            """["the", "don't", ',']""": "the don't ,",
            "#" * 50_000 + "\nthe": "the",
        }.items():
            self.assertEqual(coals.parse_stopwords(text), set(expected.split()))
        warning = self.assert_succeeds("--stopwords", self.write_file("a river-side e.g.")).stderr
        self.assertIn("ignored 2 multi-token stop words", warning)

    def test_warning_truncates_long_list_of_entries(self):
        stop_list = self.write_file("a-b c-d e-f g-h i-j")
        self.assertIn("'e-f' and 2 more\n", self.assert_succeeds("--stopwords", stop_list).stderr)
