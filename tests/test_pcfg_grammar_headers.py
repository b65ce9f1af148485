"""pcfg.py: the header that records the transforms of a saved grammar, and files without one."""

from tests.pcfg_examples import HELD_OUT, TERNARY_TREE
from tests.pcfg_reference import get_tree_words
from tests.support import ROOT, PcfgTestCase

COMMENT_MARKER = "#"


class HeaderTests(PcfgTestCase):
    def test_version_2_file_loads_with_its_transforms(self):
        path = ROOT / "tests/saved/version2.pcfg"
        resaved = self.assert_succeeds("--grammar", path, "--format", "grammar")
        self.assertEqual((resaved.stdout, resaved.stderr), (path.read_text(encoding="utf-8"), ""))
        # Three phrasal rules have probability 2/3 each, N -> <unk> has 1/6 and N -> cats 3/6.
        verb_phrase = "(VP (V saw) (NP (N cats)) (ADVP|PRT up))"
        tree = f"(S (NP-SBJ (PRP$ my) (ADJ old) (N gnu)) {verb_phrase} (. .))"
        self.assertAlmostEqual(
            self.get_probability("--grammar", path, "--score", tree), 8 / 27 / 12
        )
        parsed = self.assert_succeeds(
            "--grammar", path, "--parse", get_tree_words(tree), "--format", "trees"
        )
        self.assertEqual(parsed.stdout, tree.replace("-SBJ", "") + "\n")

    def test_header_survives_title_crlf_and_no_break_spaces(self):
        text = (ROOT / "tests/saved/version2.pcfg").read_text(encoding="utf-8")
        path = self.write_file("Handout\r\n" + text.replace(" ", "\xa0").replace("\n", " \r\n"))
        self.assertEqual(
            self.assert_succeeds("--grammar", path, "--format", "grammar").stdout, text
        )

    def test_untransformed_grammar_is_saved_without_header(self):
        self.assertIn(COMMENT_MARKER, self.save_grammar("--parent")[1].read_text())
        self.assertNotIn(COMMENT_MARKER, self.save_grammar()[1].read_text())

    def test_saved_partial_grammar_loads_without_as_given(self):
        partial_grammar = self.write_file(
            "S -> N V Aux [.8] | N V [.1]\nN -> 'otters' [.05]\nV -> 'swim' [.1]"
        )
        for extra_options in ([], ["--binarize"]):
            saved = self.save_grammar("--grammar", partial_grammar, "--as-given", *extra_options)
            self.assertAlmostEqual(self.get_probability(*saved, "--parse", "otters swim"), 0.0005)
            self.assert_fails(
                [*saved, "--sample", 1], "cannot sample", "must sum to 1", max_warnings=2
            )
        normalized = self.get_probability(*saved, "--normalize", "--parse", "otters swim")
        self.assertAlmostEqual(normalized, 1 / 9)

    def test_recorded_option_without_effect_can_be_repeated(self):
        options = "--unknown", "--parent"
        saved = self.save_grammar(*self.write_treebank("(S a) (S a)"), *options)
        self.assertEqual(self.get_text(*saved, *options, "--sample", 1), "a")

    def test_transform_that_needs_treebank_is_rejected_for_saved_grammar(self):
        for option in ("--unknown", "--parent"):
            self.assert_fails([*self.save_grammar("--binarize"), option], f"saved with {option}")
        tagged = self.save_grammar("--treebank", self.write_file("(S (NP-SBJ a))"))
        self.assert_fails(
            [*tagged, "--strip-tags"], "cannot change the grammar's nonterminal NP-SBJ"
        )

    def test_artificial_nonterminals_are_removed_with_other_start_symbol(self):
        options = *self.save_grammar("--binarize"), "--start", "NP", "--format", "trees"
        tree = self.get_text(*options, "--parse", "the hungry dog")
        self.assertEqual(tree, "(NP (Det the) (Adj hungry) (N dog))")

    def test_added_long_rule_reuses_saved_artificial_nonterminal(self):
        _, path = self.save_grammar(*self.write_grammar("S -> a b c [1]"), "--binarize")
        rules = path.read_text()
        edited = rules.replace("S -> a_b 'c' [1.0]", "S -> 'a' 'b' 'd' [0.25]\nS -> a_b 'c' [0.75]")
        result = self.get_json(*self.write_grammar(edited), "--binarize")
        self.assertEqual([rule["probability"] for rule in result["rules"]], [0.75, 0.25, 1])

    def test_unsupported_or_inconsistent_header_is_rejected(self):
        text = self.save_grammar("--binarize")[1].read_text()
        for old, new, substring in (
            ("version 2", "version 3", "later"),
            ("--binarize", "--heads", "--heads"),
            ("-> Det Adj [1.0]", "-> Det Adj [.5] | Det [.5]", "artificial nonterminal Det_Adj"),
            ("-> Det Adj [1.0]", "-> Det_Adj Adj [1.0]", "artificial nonterminal Det_Adj"),
        ):
            self.assert_fails(["--grammar", self.write_file(text.replace(old, new))], substring)

    def test_artificial_nonterminal_with_unary_rule_is_rejected(self):
        text = (
            "# pcfg grammar version 2, made with --binarize ⏎ S -> H 'c' ⏎ H -> 'a' ⏎ # helpers: H"
        )
        self.assert_fails(self.write_grammar(text), "artificial nonterminal H")


class MissingHeaderTests(PcfgTestCase):
    def save_without_header(self, *options):
        """Save a grammar as version 1 did, and return the arguments that load it."""
        lines = self.assert_succeeds(*options, "--format", "grammar").stdout.splitlines(
            keepends=True
        )
        text = "".join(line for line in lines if not line.startswith(COMMENT_MARKER))
        return "--grammar", self.write_file(text, "g.pcfg")

    def test_transforms_are_not_inferred_from_nonterminal_names(self):
        grammar = "--grammar", self.write_file("S -> A_B NP^S\nA_B -> 'a' 'b'\nNP^S -> N\nN -> 'n'")
        tree = self.get_text(*grammar, "--parse", "a b n", "--format", "trees")
        self.assertEqual(tree, "(S (A_B a b) (NP^S (N n)))")

    def test_evaluation_warns_about_transformed_labels(self):
        for option, label in (("--parent", "NP^S"), ("--binarize", "Det_Adj")):
            warning = self.assert_succeeds(*self.save_without_header(option), *HELD_OUT).stderr
            self.assertRegex(warning, r"no gold tree has occur in \d+ of \d+ candidate brackets")
            self.assertIn(label, warning)
        self.assertEqual(self.assert_succeeds(*self.save_without_header(), *HELD_OUT).stderr, "")
        result = self.assert_succeeds(*self.save_without_header("--parent"), *HELD_OUT, "--parent")
        self.assertEqual((result.stderr, "91.1%" in result.stdout), ("", True))

    def test_evaluation_warns_about_function_tags_only_in_gold(self):
        gold = "--evaluate", self.write_file(TERNARY_TREE.replace("NP", "NP-SBJ"))
        warning = self.assert_succeeds(*self.save_without_header("--strip-tags"), *gold).stderr
        self.assertIn(
            "function tags occur in 1 of 3 gold brackets, but in no candidate: NP-SBJ", warning
        )
        self.assertIn("use --strip-tags", warning)
        self.assertEqual(self.get_json(*self.save_without_header(), *gold, "--strip-tags")["f1"], 1)

    def test_evaluation_lists_labels_absent_from_gold_for_any_grammar_file(self):
        headerless = self.save_without_header("--unknown", "--binarize")
        incomplete_header = self.save_grammar(*headerless, "--unknown")
        warning = self.assert_succeeds(*incomplete_header, *HELD_OUT).stderr
        self.assertRegex(warning, r"no gold tree has .*: (Det_Adj|Aux_Vi), \w+\n")
        handwritten = "--grammar", self.write_file("S -> X\nX -> N\nN -> otters", "typed.txt")
        warning = self.assert_succeeds(
            *handwritten, "--evaluate", self.write_file("(S (N otters))")
        ).stderr
        self.assertEndsWith(warning, "no gold tree has occur in 1 of 2 candidate brackets: X\n")

    def test_transform_options_replace_header_for_every_command(self):
        options = "--strip-tags", "--parent"
        tagged = TERNARY_TREE.replace("NP", "NP-SBJ")
        for command in (
            ["--rule", "S -> NP-SBJ VP"],
            ["--sample", 3, "--seed", 1, "--format", "trees"],
            ["--parse", get_tree_words(tagged), "--format", "trees"],
            ["--score", tagged],
            ["--evaluate", self.write_file(tagged)],
            ["--format", "grammar"],
        ):
            expected = self.assert_succeeds(*self.save_grammar(*options), *command)
            self.assertEqual(
                self.assert_succeeds(*self.save_without_header(*options), *options, *command),
                expected,
            )
        headerless = *self.save_without_header("--parent"), "--parent"
        self.assert_fails([*headerless, "--start", "NP", "--sample", 1], "NP is split by parent")

    def test_resaved_partial_grammar_gains_header(self):
        partial_grammar = "--grammar", self.write_file("S -> 'a' [.5] | X [.25]"), "--as-given"
        upgraded = self.save_grammar(*self.save_without_header(*partial_grammar), "--as-given")
        self.assertAlmostEqual(self.get_probability(*upgraded, "--parse", "a"), 0.5)

    def test_unknown_and_strip_tags_apply_to_tree_scored_without_header(self):
        grammar = self.write_grammar("S -> N ⏎ N -> '<unk>'")
        result = self.get_json(
            *grammar, "--unknown", "--strip-tags", "--score", "(S (N-SBJ otters))"
        )
        self.assertEqual(result["log_probability"], 0)
