"""pcfg.py --evaluate: scoring a grammar's Viterbi parses against gold trees."""

import contextlib
import json

import pcfg
from tests.parseval_support import find_locations
from tests.pcfg_examples import CAT, HELD_OUT, TRAINING
from tests.support import ROOT, PcfgTestCase, run_script

UNKNOWN_WORD_TREE = "(S (NP (NP (N yaks))) (V see))"  # 3 brackets: NP 0-1 occurs twice
# The grammar attaches "with hats" to "cats": 7 candidate brackets, of which NP 2-5 is incorrect.
VERB_ATTACHMENT_TREE = (
    "(ROOT (S (NP-SBJ (N we)) (VP (VP (V see) (NP (N cats))) (PP (P with) (NP (N hats))))))"
)
EXACT_MATCH_TREE = "(TOP (S (NP (N we)) (VP (V see) (NP (N hats)) (. .))))"  # 4 brackets
GOLD_TREES = VERB_ATTACHMENT_TREE, EXACT_MATCH_TREE, UNKNOWN_WORD_TREE
OVERLONG_TREE = f"(S {'we ' * 151})"


class EvaluationTestCase(PcfgTestCase):
    def write_split(self, *gold_trees):
        """Write the training and gold trees, and return the arguments that select them."""
        training_path = self.write_file(TRAINING, "train.mrg")
        gold_path = self.write_file("\n".join(gold_trees), "gold.mrg")
        return "--treebank", training_path, "--strip-tags", "--evaluate", gold_path


class ScoreTests(EvaluationTestCase):
    def test_json_scores_match_hand_arithmetic(self):
        for transforms in ([], ["--binarize"]):
            result = self.get_json(*self.write_split(*GOLD_TREES), *transforms)
            self.assertEqual([result[key] for key in ("sentences", "parsed", "exact")], [3, 2, 1])
            self.assertEqual((result["precision"], result["recall"]), (10 / 11, 10 / 14))
            self.assertAlmostEqual(result["f1"], 2 / (11 / 10 + 14 / 10))
            self.assertEqual(result["unlabelled"]["precision"], 10 / 11)
            self.assertEqual(result["tagging_accuracy"], 9 / 9)
            self.assertEqual(result["crossing_brackets"], 1)  # NP 2-5 crosses VP 1-3
            self.assertEqual(result["trees"][2], {"gold": UNKNOWN_WORD_TREE, "tree": None})
            self.assertEqual(result["trees"][1]["tree"], EXACT_MATCH_TREE.replace("TOP", "ROOT"))

    def test_text_shows_each_calculation_and_bracket_error(self):
        arguments = *self.write_split(*GOLD_TREES), "--trace"
        text = self.get_text(*arguments)
        for expected in ("10 / 11 = 90.9%", "10 / 14 = 71.4%", "2 * 10 / (11 + 14) = 80.0%"):
            self.assertIn(expected, text)
        for pattern in (
            r"Exact\D+1 of 3\D+1 of 3",
            r"False negatives NP 2, VP 1, S 1\D+NP 1",
            r"false negatives VP 1-3\D+NP 2-5",
            r"false negatives S 0-2, NP 0-1, NP 0-1",
        ):
            self.assertRegex(text, pattern)
        self.assertIn("--unknown", self.assert_succeeds(*arguments).stderr)

    def test_bundled_held_out_trees_keep_their_released_score(self):
        result = self.get_json(*HELD_OUT)
        self.assertEqual((result["precision"], result["recall"]), (36 / 38, 36 / 41))

    def test_gold_words_are_not_normalized(self):
        capitalized = self.write_split(EXACT_MATCH_TREE.replace("we", "We"))
        self.assertEqual(self.get_json(*capitalized)["parsed"], 0)
        hyphenated = self.write_split(EXACT_MATCH_TREE.replace("we", "sell-off"))
        self.assertIn("(N sell-off)", self.get_json(*hyphenated, "--unknown")["trees"][0]["tree"])

    def test_false_positive_prevents_exact_match(self):
        gold = EXACT_MATCH_TREE.replace("(NP (N we))", "(N we)")
        result = self.get_json(*self.write_split(gold))
        self.assertEqual((result["recall"], result["precision"], result["exact"]), (1, 3 / 4, 0))

    def test_false_negative_or_failed_parse_prevents_exact_match(self):
        treebank = self.write_treebank("(S (N otters) (V swim))")
        for gold in ("(S (NP (N otters)) (V swim))", "(N herons)"):
            with self.subTest(gold):
                result = self.get_json(*treebank, "--evaluate", self.write_file(gold))
                self.assertEqual(result["exact"], 0)

    def test_zero_denominator_gives_zero(self):
        arguments = self.write_split("(N we)")
        self.assertRegex(self.get_text(*arguments), r"0 / 0\D+ 0\b")
        result = self.get_json(*arguments)
        self.assertEqual([result[key] for key in ("precision", "recall", "f1")], [0, 0, 0])
        self.assertEqual(result["unlabelled"], {"precision": 0, "recall": 0, "f1": 0})

    def test_warning_counts_sentences_with_unknown_words(self):
        arguments = self.write_split(UNKNOWN_WORD_TREE, EXACT_MATCH_TREE, UNKNOWN_WORD_TREE)
        self.assertRegex(self.assert_succeeds(*arguments).stderr, r"\b2 .*--unknown")

    def test_trace_lists_brackets_of_parsed_and_failed_sentences(self):
        gold_path = self.write_file(f"{CAT}\n(S (N cat) (N cat))\n(S a b c d)")
        arguments = "--evaluate", gold_path, "--trace", "--max-words", 3
        text = self.get_text(*arguments)
        self.assertRegex(text, "False positives none")
        self.assertIn("the cat slept matched S", text)
        self.assertIn("cat cat (no parse) matched none", text)
        result = self.assert_succeeds(*arguments, "--format", "json")
        self.assertIn("1 of 3 gold trees", result.stderr)
        self.assertEqual(json.loads(result.stdout)["trees"][1]["missed"], [["S", 0, 2]])

    def test_gold_tree_of_traces_is_skipped(self):
        result = self.get_json(*self.write_split("(S (-NONE- *))", EXACT_MATCH_TREE))
        self.assertEqual([result[key] for key in ("sentences", "exact", "left_out")], [1, 1, 0])

    def test_evaluate_function_counts_brackets_and_rejects_strings(self):
        saved = self.assert_succeeds(*self.write_split()[:3], "--format", "grammar").stdout
        grammar = pcfg.grammar_from_text(saved)
        result = pcfg.evaluate(grammar, pcfg.read_treebank(self.write_file(VERB_ATTACHMENT_TREE)))
        self.assertEqual((result.precision, result.recall), (6 / 7, 6 / 7))
        with self.assertRaisesRegex(pcfg.InputError, "read_treebank"):
            pcfg.evaluate(grammar, [VERB_ATTACHMENT_TREE])

    def test_evaluate_function_accepts_iterator(self):
        grammar = pcfg.estimate(pcfg.parse_treebank_text(TRAINING, strip_tags=True))
        gold = pcfg.parse_treebank_text(VERB_ATTACHMENT_TREE * 2, strip_tags=True)
        result = pcfg.evaluate(grammar, iter(gold))
        self.assertEqual((len(result.sentences), result.labelled), (2, (12, 14, 14)))


class TransformTests(EvaluationTestCase):
    def test_parent_annotation_and_binarization_are_inverted(self):
        gold_trees = TRAINING.splitlines()[1:]
        result = self.get_json(*self.write_split(*gold_trees), "--parent", "--binarize")
        self.assertEqual([pair["tree"] for pair in result["trees"]], gold_trees)

    def test_saved_parent_annotated_grammar_scores_like_its_treebank(self):
        grammar = self.save_grammar("--parent")
        arguments = *HELD_OUT, "--parent"
        self.assertEqual(self.get_json(*grammar, *arguments), self.get_json(*arguments))
        self.assert_fails(["--grammar", ROOT / "corpora/astronomers.pcfg", "--parent"], "--parent")

    def test_parent_annotation_skips_nodes_with_only_terminal_children(self):
        treebank = self.write_treebank("(S (NP we) (VP fed (NP the young otters) and (NP herons)))")
        rules = self.get_text(*treebank, "--parent", "--format", "grammar")
        self.assertIn("VP^S -> 'fed' NP 'and' NP [", rules)


class InputValidationTests(EvaluationTestCase):
    def test_sentence_over_word_limit_is_rejected_with_its_location(self):
        arguments = self.write_split(EXACT_MATCH_TREE, OVERLONG_TREE)
        self.assert_fails(arguments, "151", "--max-words 150")
        self.assertEqual(find_locations(run_script(pcfg, *arguments).stderr), ["gold.mrg:2"])
        self.assertEqual(self.get_json(*arguments, "--max-words", 150)["exact"], 1)

    def test_sentence_at_word_limit_is_parsed(self):
        grammar = self.write_grammar("S -> we S | we")
        gold_path = self.write_file(f"(S {'we ' * 150})")
        self.assertEqual(self.get_json(*grammar, "--evaluate", gold_path)["parsed"], 1)

    def test_tree_instead_of_path_is_rejected_unless_file_has_that_name(self):
        for tree in (CAT, CAT.replace("(", "[").replace(")", "]"), CAT * 20):
            for options in (["--evaluate"], ["--treebank"], [*HELD_OUT, "--against"]):
                self.assert_fails([*options, tree], tree[:6], "save the tree")
        self.assertEqual(self.get_json("--evaluate", self.write_file(CAT))["exact"], 1)
        self.write_file(CAT, "(my trees)")
        with contextlib.chdir(self.directory):
            self.assertEqual(self.get_json("--evaluate", "(my trees)")["exact"], 1)

    def test_max_words_excludes_longer_gold_trees(self):
        gold_trees = VERB_ATTACHMENT_TREE, EXACT_MATCH_TREE, OVERLONG_TREE  # 5, 4 and 151 words
        arguments = *self.write_split(*gold_trees), "--max-words"
        result = self.get_json(*arguments, 4)
        self.assertEqual((result["sentences"], result["left_out"], result["f1"]), (1, 2, 1))
        self.assertRegex(self.get_text(*arguments, 5), r"1 of 3 gold trees\D+5 words")
        self.assert_fails([*arguments, 3], "--max-words", "3", "gold tree")
        self.assertIn("gold.mrg:2 we see hats . matched", self.get_text(*arguments, 4, "--trace"))
