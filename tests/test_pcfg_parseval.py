"""pcfg.py --evaluate: which nodes are brackets, and the PARSEVAL measures."""

import pcfg
from tests.parseval_support import ParsevalTestCase
from tests.support import load_grammar

UNTAGGED_GOLD = "(S (NP we) (VP fed (NP the young otters) and (NP herons)))"  # 5 brackets
UNTAGGED_CANDIDATE = "(S (NP we) (VP fed (NP the young otters and herons)))"  # 4 brackets
TAGGED_FED = "(S (NP (Pro we)) (VP (V fed) (NP (Det the) (N otters))))"  # 4 brackets
UNTAGGED_FED = "(S (NP we) (VP fed (NP the otters)))"  # the same 4 brackets
TAGGED_SWIM = "(S (N otters) (V swim))"
UNTAGGED_WARNING = "not fully part-of-speech tagged, so every node is a bracket"


class TaggedSetTests(ParsevalTestCase):
    def test_untagged_trees_count_every_node_with_warning(self):
        trees = [UNTAGGED_GOLD], [UNTAGGED_CANDIDATE]
        self.assert_fractions(*trees, "3 / 4", "3 / 5")
        self.assertRegex(self.get_diagnostics(*trees), UNTAGGED_WARNING)

    def test_tagged_trees_give_no_warning(self):
        self.assertEqual(self.get_diagnostics([TAGGED_FED], [TAGGED_FED]), "")

    def test_one_word_without_preterminal_makes_tree_untagged(self):
        gold = "(S (NP we) (VP fed (NP them)))"
        candidate = "(S (VP we) (VP fed (PP them)))"
        self.assert_fractions([gold], [candidate], "2 / 4", "2 / 4")
        self.assertEqual(self.get_scores([gold], [candidate])["exact"], 0)

    def test_any_word_with_letter_or_digit_needs_preterminal(self):
        for word in ("swim", "7", "'s", "水"):
            with self.subTest(word):
                trees = [f"(S (N otters) {word})"], [f"(S (V otters) {word})"]
                self.assert_fractions(*trees, "1 / 2", "1 / 2")

    def test_punctuation_needs_no_preterminal(self):
        for word in (".", "?!", "--", "_", "。"):
            with self.subTest(word):
                trees = [f"(S (N otters) {word})"], [f"(S (V otters) {word})"]
                self.assert_fractions(*trees, "1 / 1", "1 / 1")

    def test_node_over_two_words_makes_its_tree_untagged(self):
        gold = "(S (NP the otters) (VP (V eat) (N fish) (Adv daily)))"
        self.assert_fractions([gold], [gold.replace("NP", "N")], "5 / 6", "5 / 6")

    def test_node_over_two_words_is_bracket_in_tagged_set(self):
        gold = [TAGGED_SWIM] * 9 + ["(S (N the otters) (V swim))"]
        self.assert_fractions(gold, gold, "11 / 11", "11 / 11")
        candidates = [*gold[:9], "(S (NP the otters) (V swim))"]
        self.assert_fractions(gold, candidates, "10 / 11", "10 / 11")

    def test_set_with_half_of_its_trees_tagged_is_untagged(self):
        gold = [UNTAGGED_GOLD, TAGGED_SWIM]
        self.assert_fractions(gold, [UNTAGGED_GOLD, "(S otters swim)"], "6 / 6", "6 / 8")

    def test_majority_of_trees_decides_regardless_of_word_counts(self):
        trees = [UNTAGGED_GOLD, TAGGED_SWIM, TAGGED_SWIM]  # (NP we), (NP herons) are preterminals
        self.assert_fractions(trees, trees, "5 / 5", "5 / 5")
        self.assertIn("1 of 3 gold trees", self.get_diagnostics(trees, trees))

    def test_gold_set_is_classified_before_max_words(self):
        gold = [UNTAGGED_FED, UNTAGGED_GOLD, "(S (NP Ann) (VP swims))"]
        candidates = [*gold[:2], "(S (VP Ann) (NP swims))"]
        for lines in (candidates, candidates[2:]):
            self.assert_fractions(gold, lines, "1 / 3", "1 / 3", "--max-words", 2)

    def test_candidates_of_excluded_sentences_do_not_affect_scores(self):
        gold = [UNTAGGED_FED, UNTAGGED_GOLD, "(S (NP Ann) (VP swims))"]
        candidates = [*gold[:2], "(S (N Ann) (VP swims))"]
        self.assertEqual(
            self.get_scores(gold, candidates, "--max-words", 2),
            self.get_scores(gold, candidates[2:], "--max-words", 2),
        )

    def test_failed_parses_do_not_affect_classification(self):
        gold = [TAGGED_SWIM, TAGGED_SWIM, TAGGED_FED]
        self.assertEqual(self.get_scores(gold, ["()", "()", TAGGED_FED])["tagging_accuracy"], 1)
        self.assert_fractions(gold, ["()", "()", UNTAGGED_FED], "4 / 4", "4 / 6")

    def test_viterbi_parse_is_scored_against_untagged_gold(self):
        rules = "S -> NP VP ⏎ VP -> 'fed' NP ⏎ NP -> 'we' | 'the young otters and herons'"
        arguments = *self.write_grammar(rules), "--evaluate", self.write_file(UNTAGGED_GOLD)
        result = self.get_json(*arguments)
        self.assertEqual((result["precision"], result["recall"]), (3 / 4, 3 / 5))
        self.assertRegex(self.assert_succeeds(*arguments).stderr, UNTAGGED_WARNING)

    def test_terminal_of_two_words_has_no_preterminal(self):
        grammar = load_grammar(
            "S -> NP V Adv ⏎ NP -> 'New York' ⏎ V -> 'sleeps' ⏎ Adv -> 'a' 'lot'"
        )
        gold_path = self.write_file("(S (NP (A New) (N York)) (V sleeps) (Adv (D a) (N lot)))")
        result = pcfg.evaluate(grammar, pcfg.read_treebank(gold_path))
        self.assertEqual((result.precision, result.recall), (3 / 3, 3 / 3))


class OneTaggedSetTests(ParsevalTestCase):
    def test_tagged_viterbi_parse_matches_untagged_gold(self):
        gold_path = self.write_file("(S (NP the dog) (VP chased (NP the cat)))")
        result = self.get_json("--evaluate", gold_path)
        self.assertEqual((result["f1"], result["exact"], result["tagging_accuracy"]), (1, 1, None))

    def test_tagged_candidate_keeps_single_word_nodes_with_gold_labels(self):
        candidate = "(S (NP we) (VP (V fed) (NP (Det the) (N otters))))"
        self.assert_fractions([UNTAGGED_FED], [candidate], "4 / 4", "4 / 4")

    def test_same_tree_with_and_without_tags_matches_in_both_directions(self):
        self.assert_fractions([TAGGED_FED], [UNTAGGED_FED], "4 / 4", "4 / 4")
        self.assert_fractions([UNTAGGED_FED], [TAGGED_FED], "4 / 4", "4 / 4")

    def test_warning_names_tagged_set(self):
        self.assertIn("only the gold", self.get_diagnostics([TAGGED_FED], [UNTAGGED_FED]))
        self.assertIn("only the candidate", self.get_diagnostics([UNTAGGED_FED], [TAGGED_FED]))

    def test_single_word_node_counts_only_if_gold_brackets_have_its_label(self):
        for label, precision in (("VP", "3 / 4"), ("Pro", "3 / 3")):
            with self.subTest(label):
                candidate = UNTAGGED_FED.replace("(NP we)", f"({label} we)")
                self.assert_fractions([TAGGED_FED], [candidate], precision, "3 / 4")

    def test_gold_labels_are_collected_from_all_sentences_before_max_words(self):
        gold = [UNTAGGED_FED, "(S (NP the otters) (VP swim (AdvP very fast)))"]
        candidates = [TAGGED_FED.replace("(V fed)", "(AdvP fed)"), "()"]
        self.assert_fractions(gold, candidates, "4 / 5", "4 / 8")
        self.assert_fractions(gold, candidates, "4 / 5", "4 / 4", "--max-words", 4)


class RootTests(ParsevalTestCase):
    def test_outer_root_and_top_are_not_brackets(self):
        for candidate in (f"( (TOP {TAGGED_SWIM}))", f"(ROOT (TOP {TAGGED_SWIM}))", TAGGED_SWIM):
            with self.subTest(candidate):
                trees = [f"(TOP {TAGGED_SWIM})"], [candidate]
                self.assert_fractions(*trees, "1 / 1", "1 / 1")
                self.assertEqual(self.get_scores(*trees)["exact"], 1)

    def test_top_over_part_of_sentence_is_bracket(self):
        gold = "(ROOT (TOP (D the) (N otters)) (V swim))"
        self.assert_fractions([gold], [gold.replace("ROOT", "S")], "1 / 2", "1 / 1")


class MeasureTests(ParsevalTestCase):
    # Gold brackets:      S 0-5, NP 0-2, VP 2-5, NP 3-5; and S 0-2 in the sentence without a parse.
    # Candidate brackets: S 0-5, XP 0-3, YP 1-3, PP 3-5, NP 3-5, ZP 0-1. Two tags are incorrect.
    gold = ("(S (NP (D the) (N otters)) (VP (V eat) (NP (A raw) (N fish))))", TAGGED_SWIM)
    candidates = (
        "(S (XP (ZP (D the)) (YP (N otters) (N eat))) (PP (NP (A raw) (V fish))))",
        "()",
    )

    def test_json_has_all_measures(self):
        result = self.get_scores(self.gold, self.candidates)
        self.assertEqual((result["precision"], result["recall"]), (2 / 6, 2 / 5))
        self.assertEqual(result["tagging_accuracy"], 3 / 5)
        self.assertEqual(result["crossing_brackets"], 2)  # XP and YP

    def test_unlabelled_measures_ignore_labels(self):
        candidates = "(X (X (D the) (N otters)) (V eat) (NP (A raw) (N fish)))", "()"
        result = self.get_scores(self.gold, candidates)
        self.assertEqual((result["precision"], result["recall"]), (1 / 3, 1 / 5))
        self.assertEqual(result["unlabelled"], {"precision": 1, "recall": 3 / 5, "f1": 6 / 8})
        text = self.get_text(*self.write_trees(self.gold, candidates))
        self.assertRegex(text, r"(?i)unlabelled.*100\.0%.*60\.0%.*75\.0%")

    def test_unlabelled_spans_are_compared_as_multiset(self):
        gold = "(S (VP (V eat) (N fish)))"  # the span 0-2 twice
        for candidate, expected in (
            ("(X (V eat) (N fish))", (1 / 1, 1 / 2)),
            ("(X (Y (V eat) (N fish)))", (2 / 2, 2 / 2)),
            ("(X (Y (Z (V eat) (N fish))))", (2 / 3, 2 / 2)),
        ):
            with self.subTest(candidate):
                unlabelled = self.get_scores([gold], [candidate])["unlabelled"]
                self.assertEqual((unlabelled["precision"], unlabelled["recall"]), expected)

    def test_text_has_tagging_accuracy_and_crossing_brackets(self):
        text = self.assert_succeeds(*self.write_trees(self.gold, self.candidates)).stdout
        self.assertRegex(text, r"(?i)tagging\D+3\D+5\D+60\.0%")
        self.assertRegex(text, r"(?i)crossing\D+2\b")

    def test_text_summary_matches_hand_arithmetic(self):
        # S 0-5 and NP 3-5 match. Without labels, PP 3-5 finds no second gold span 3-5.
        expected_lines = [
            "PARSEVAL, on labelled brackets",
            "Precision  matched / candidate = 2 / 6 = 33.3%",
            "Recall     matched / gold = 2 / 5 = 40.0%",
            "F1         2 * matched / (candidate + gold) = 2 * 2 / (6 + 5) = 36.4%",
            "",
            "Unlabelled         2 matched: precision 33.3%, recall 40.0%, F1 36.4%",
            "Crossing brackets  2 of 6 candidate brackets",
            "Tagging accuracy   3 of 5 words = 60.0%",
            "Exact match        0 of 2 sentences",
            "No parse           1 of 2 sentences",
            "False negatives    NP 1, VP 1, S 1",
            "False positives    XP 1, ZP 1, YP 1, PP 1",
        ]
        result = self.assert_succeeds(*self.write_trees(self.gold, self.candidates))
        self.assertEqual(result.stdout.splitlines(), expected_lines)

    def test_swapped_preterminals_affect_only_tagging_accuracy(self):
        trees = ["(S (NP Ann) (VP swims))"], ["(S (VP Ann) (NP swims))"]
        self.assert_fractions(*trees, "1 / 1", "1 / 1")
        self.assertEqual(self.get_scores(*trees)["tagging_accuracy"], 0)
        self.assertRegex(self.get_text(*self.write_trees(*trees)), r"(?i)tagging\D+0\D+2\D+0\.0%")

    def test_tagging_accuracy_is_null_unless_both_sets_are_tagged(self):
        for gold, candidate, expected in (
            (TAGGED_FED, TAGGED_FED, 1),
            (TAGGED_FED, UNTAGGED_FED, None),
            (UNTAGGED_FED, TAGGED_FED, None),
            (UNTAGGED_FED, UNTAGGED_FED, None),
            (TAGGED_FED, "()", None),
        ):
            with self.subTest(gold=gold, candidate=candidate):
                result = self.get_scores([gold], [candidate])
                self.assertEqual(result["tagging_accuracy"], expected)

    def test_identical_trees_with_untagged_punctuation_have_full_tagging_accuracy(self):
        trees = ["(S (N otters) (V swim) .)"]
        self.assertEqual(self.get_scores(trees, trees)["tagging_accuracy"], 1)

    def test_tagging_accuracy_ignores_transforms(self):
        gold_path = self.write_file("(S (NP (Det the) (N-SBJ cat)) (VP (V slept)))")
        arguments = "--evaluate", gold_path, "--strip-tags", "--parent", "--binarize"
        self.assertEqual(self.get_json(*arguments)["tagging_accuracy"], 2 / 3)  # slept is Vi

    def test_each_crossing_candidate_bracket_counts_once(self):
        gold = "(S (A a b) (B c d))"
        for candidate, expected in (
            ("(S a (X b c) d)", 1),  # crosses both A and B
            ("(S a (X (X b c)) d)", 2),
            ("(S (X a b c) d)", 1),
            ("(S a (X b c d))", 1),
            ("(S (X (X a) b) (X c (X d)))", 0),  # nested and adjacent spans do not cross
            ("()", 0),
        ):
            with self.subTest(candidate):
                result = self.get_scores([gold], [candidate])
                self.assertEqual(result["crossing_brackets"], expected)
