"""The examples and references in the three READMEs, and the doctests of both scripts."""

import contextlib
import doctest
import re
import shlex
import unittest

import coals
import pcfg
from tests.support import ROOT, CoalsTestCase, PcfgTestCase, run_script

DOCUMENTS = {
    path: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "corpora/README.md", ROOT / "tests/README.md")
}
README, INPUT_FORMATS, _ = DOCUMENTS.values()
SCRIPTS = {"coals.py": coals, "pcfg.py": pcfg}
SVG_COMMANDS = {
    "correlations.svg": (coals, "--step", 2),
    "pizza.svg": (pcfg, "--parse", "I eat pizza with anchovies"),
}
TRANSCRIPT = r"(?ms)^\$ python3 (.*?)\n(.*?)(?=^```|^\$ )"  # a command, and then its output


def load_tests(loader, tests, pattern):
    tests.addTests(map(doctest.DocTestSuite, SCRIPTS.values()))
    return tests


def build_output_pattern(documented_output):
    """Return a pattern for `documented_output`, in which a line "..." matches any lines."""
    segments = map(re.escape, re.split(r"(?m)^\.\.\.\n", documented_output))
    return r"\A" + r"(?:.*\n)*".join(segments) + r"\Z"


def get_section(document, title):
    """Return the text of `document` from the heading `title` to the next heading."""
    return re.search(rf"(?ms)^##+ {title}\n(.*?)(?=^##+ |\Z)", document)[1]


def get_example(title, document=INPUT_FORMATS):
    """Return the first example file in the section `title`."""
    return re.search(r"(?ms)^```text\n(.*?)^```", get_section(document, title))[1]


def list_anchors(document):
    """Return the link anchor of each heading in `document`."""
    titles = re.findall(r"(?m)^##+ (.*)", document)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


class ReadmeTests(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.chdir(ROOT))

    def test_console_transcripts_match_output(self):
        text = "".join(DOCUMENTS.values())
        transcripts = re.findall(TRANSCRIPT, text)
        self.assertEqual(len(transcripts), text.count("```console"))
        for command, documented_output in transcripts:
            script_name, *arguments = shlex.split(command)
            with self.subTest(command):
                output = run_script(SCRIPTS[script_name], *arguments).stdout
                self.assertRegex(output, build_output_pattern(documented_output))

    def test_python_examples_pass_as_doctests(self):
        text = README.replace("```", "")
        examples = doctest.DocTestParser().get_doctest(text, {}, "README", None, 0)
        results = doctest.DocTestRunner().run(examples)
        self.assertEqual(results.failed, 0)
        self.assertGreater(results.attempted, 0)

    def test_images_match_svg_output(self):
        for file_name, command in SVG_COMMANDS.items():
            self.assertIn(f"(tests/golden/{file_name})", README)
            expected = (ROOT / "tests/golden" / file_name).read_text(encoding="utf-8")
            self.assertEqual(run_script(*command, "--format", "svg").stdout, expected)

    def test_section_cited_by_latex_suggestion_exists(self):
        for script, *arguments in ((coals, "--cell", "a", "a"), (pcfg, "--evaluate", "gold.mrg")):
            error = run_script(script, *arguments, "--format", "latex").stderr
            [title] = re.findall('"(.*)"', error)
            self.assertIn(f"\n## {title}\n", README)

    def test_every_option_in_help_is_documented(self):
        for script in SCRIPTS.values():
            for option in set(re.findall(r"--[a-z-]+", script.build_parser().format_help())):
                self.assertTrue(option in README, f"{option} is not in README.md")

    def test_links_lead_to_existing_files_and_headings(self):
        for path, text in DOCUMENTS.items():
            links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text)
            self.assertGreater(len(links), 0)
            for file_name, anchor in links:
                target = (path.parent / file_name).resolve() if file_name else path
                with self.subTest(f"{file_name}#{anchor}"):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, list_anchors(DOCUMENTS[target]))


class CoalsExampleFileTests(CoalsTestCase):
    def test_text_example_has_nine_tokens_and_keeps_inner_apostrophe(self):
        table = self.get_json("--corpus", self.write_file(get_example("Text")))
        expected = ["doesn't", "heron", "otter", "swim", "the", "wades", "."]
        self.assertEqual(table["rows"], expected)
        self.assertEqual(table["total"], 2 * (8 * 4 + 7 * 3 + 6 * 2 + 5 * 1))

    def test_stop_word_example_excludes_three_context_words(self):
        stop_words = self.write_file(get_example("Stop words"))
        table = self.get_json("--text", "the of and a comment ,", "--stopwords", stop_words)
        self.assertEqual(table["columns"], ["a", "comment", ","])

    def test_count_examples_give_same_matrix_without_sums(self):
        for text in (get_example("Counts"), get_example("Lesson 1: COALS", README)):
            self.assertEqual(self.get_json(*self.write_counts(text))["counts"], [[3, 1], [1, 3]])

    def test_ratings_example_uses_mean_column(self):
        ratings = self.write_file(get_example("Ratings"))
        result = self.assert_succeeds(
            "--corpus", ROOT / "corpora/village.txt", "--evaluate", ratings
        )
        self.assertIn("Used 2 of 2 pairs", result.stdout)
        self.assertIn("7.5", result.stderr)


class PcfgExampleFileTests(PcfgTestCase):
    def test_handout_example_gives_documented_probability(self):
        grammar = self.write_grammar(get_example("Lesson 2: PCFGs", README))
        probability = self.get_probability(*grammar, "--as-given", "--parse", "otters chase herons")
        self.assertAlmostEqual(probability, 0.8 * 0.05 * 0.7 * 0.1 * 0.02, delta=1e-15)
        self.assertIn(f"the sentence gets {probability:.2g}", README)

    def test_grammar_example_loads_without_warning(self):
        text = get_example("Grammars")
        self.assertEqual(self.get_warnings(text), "")
        self.assertEqual(self.get_probabilities(text)["N -> 'otters'"], 0.75)

    def test_saved_grammar_example_is_output_of_binarize(self):
        grammar = self.write_grammar("S -> N V N ⏎ N -> otters ⏎ V -> chase")
        result = self.assert_succeeds(*grammar, "--binarize", "--format", "grammar")
        self.assertEqual(result.stdout, get_example("Saved grammars"))

    def test_treebank_example_has_two_trees(self):
        treebank = self.write_treebank(get_example("Treebanks"))
        self.assertAlmostEqual(self.get_probability(*treebank, "--parse", "herons swim"), 0.25)

    def test_candidate_example_has_one_failed_parse(self):
        candidates = get_example("Parses to evaluate")
        gold = self.write_file(candidates.replace("()", "(S (N herons) (V wade))"), "gold.mrg")
        result = self.get_json("--evaluate", gold, "--against", self.write_file(candidates))
        self.assertEqual((result["precision"], result["recall"]), (1, 2 / 3))

    def test_sentence_examples_give_documented_tokens(self):
        rows = re.findall(
            r"(?m)^\| `(.*?)` \| (`+) ?(.*?) ?\2 \|", get_section(INPUT_FORMATS, "Sentences")
        )
        self.assertEqual(len(rows), 4)
        for sentence, _, tokens in rows:
            rule = pcfg.Rule("S", tuple(map(pcfg.Word, tokens.split())))
            with self.subTest(sentence):
                self.assertEqual(pcfg.parse(pcfg.Grammar("S", {rule: 1}), sentence).parse_count, 1)
