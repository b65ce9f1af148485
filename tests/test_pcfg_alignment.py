"""pcfg.py --against: aligning another parser's output with the gold trees."""

import cProfile
import pstats

import pcfg
from tests.parseval_support import ParsevalTestCase, find_locations
from tests.pcfg_examples import HELD_OUT
from tests.support import run_script

# One sentence with two trees, of 7 and 6 brackets.
NESTED = "(S (NP (N otters)) (VP (V eat) (NP (NP (N fish)) (PP (P in) (NP (N rivers))))))"
FLAT = "(S (NP (N otters)) (VP (V eat) (NP (N fish)) (PP (P in) (NP (N rivers)))))"
OTTERS_WITH_NP = "(S (NP (N otters)) (V swim))"
OTTERS = "(S (N otters) (V swim))"
HERONS = "(S (N herons) (V wade))"
FROGS = "(S (N frogs) (V hop))"
GOLD = [OTTERS, HERONS, FROGS]
TRACE_TREE = "(S (-NONE- *))"
EMPTY_TREES = "()", "(())", "(ROOT)", "( (-NONE- *))", "( (None))", "(S (UNK ))"
TEXT_MARKERS = "", "None", "0", "-", "-inf"
TITLES = "# title", "% parser 2", "// run 3", "/* run 3 */", "Output:", "Parses of the test set"


class AlignmentTestCase(ParsevalTestCase):
    def assert_aligned(self, gold, candidates, expected_trees, *arguments):
        """Assert the candidate tree, or None, that each gold tree is scored against."""
        result = self.get_scores(gold, candidates, *arguments)
        self.assertEqual([pair["tree"] for pair in result["trees"]], expected_trees)

    def assert_rejected(self, gold, candidates, locations, *substrings):
        """Assert an error with `locations` and `substrings`, and return it."""
        error = self.get_error(gold, candidates)
        self.assertEqual(set(find_locations(error)), set(locations.split()), error)
        for substring in substrings:
            self.assertIn(substring, error)
        return error


class CandidateScoreTests(AlignmentTestCase):
    def test_text_scores_match_hand_arithmetic(self):
        arguments = *self.write_trees([NESTED], [FLAT]), "--trace"
        text = self.get_text(*arguments)
        for expected in ("6 / 6 = 100.0%", "6 / 7 = 85.7%", "(6 + 7) = 92.3%"):
            self.assertIn(expected, text)
        self.assertRegex(text, r"false negatives NP 2-5\D+none")
        self.assertEqual(self.assert_succeeds(*arguments).stderr, "")

    def test_max_words_excludes_gold_tree_and_its_candidate(self):
        trees = self.write_trees([NESTED, OTTERS_WITH_NP], [FLAT, OTTERS_WITH_NP])
        arguments = *trees, "--max-words", 2
        result = self.get_json(*arguments)
        self.assertEqual((result["f1"], result["left_out"]), (1, 1))
        self.assertIn("gold.mrg:2 otters swim matched", self.get_text(*arguments, "--trace"))

    def test_parser_word_limit_does_not_apply(self):
        tree = f"(S {'(N we) ' * 151})"
        self.assertEqual(self.get_scores([tree], [tree])["exact"], 1)

    def test_strip_tags_applies_to_gold_and_candidates(self):
        trees = [OTTERS_WITH_NP.replace("NP", "NP-SBJ")], [OTTERS_WITH_NP]
        self.assertIn("--strip-tags", self.get_diagnostics(*trees))
        self.assertEqual(self.get_scores(*trees)["f1"], 0.5)
        self.assertEqual(self.get_scores(*trees, "--strip-tags")["f1"], 1)
        trees = [OTTERS_WITH_NP], [OTTERS_WITH_NP.replace("NP", "NP-1")]
        self.assertEqual(self.get_scores(*trees, "--strip-tags")["f1"], 1)

    def test_incompatible_options_are_rejected(self):
        arguments = self.write_trees([NESTED], [FLAT])
        for option in (["--parent"], ["--binarize"], ["--grammar", "g"], ["--start", "S"]):
            self.assert_fails([*arguments, *option], "--against", option[0])
        self.assert_fails(["--against", "candidates.mrg"], "--against", "--evaluate")
        self.assert_fails(["--evaluate", "-", "--against", "-"], "standard input", "once")

    def test_viterbi_parses_round_trip_through_against(self):
        for transforms in ([], ["--parent", "--binarize"]):
            expected = self.get_json(*HELD_OUT, *transforms, "--trace")
            trees = "\n".join(pair["tree"] or "()" for pair in expected["trees"])
            actual = self.get_json(*HELD_OUT, "--against", "-", "--trace", stdin=trees)
            self.assertEqual(actual, expected)

    def test_candidates_are_read_from_several_files(self):
        second_path = self.write_file(FROGS, "second.mrg")
        self.assert_fractions(GOLD, [OTTERS], "2 / 2", "2 / 3", second_path)

    def test_function_call_count_is_linear_in_tree_count(self):
        def count_calls(tree_count, last_candidates):
            gold = [f"(S (N w{index}) (V swim))" for index in range(tree_count)]
            arguments = self.write_trees(gold, [*gold[:-2:2], *last_candidates])
            with cProfile.Profile() as profile:
                status = run_script(pcfg, *arguments).status
            self.assertEqual(status, 2 if last_candidates else 0)
            return pstats.Stats(profile).total_calls

        for last_candidates in ([], [HERONS]):
            small_count = count_calls(200, last_candidates)
            self.assertLess(count_calls(800, last_candidates), 4.5 * small_count)


class FailedParseTests(AlignmentTestCase):
    def test_empty_tree_is_failed_parse(self):
        for marker in EMPTY_TREES:
            with self.subTest(marker):
                result = self.get_scores([OTTERS_WITH_NP, NESTED], [marker, f"( {FLAT})"])
                self.assertEqual((result["precision"], result["recall"]), (1, 6 / 9))
                self.assertEqual(result["trees"][0], {"gold": OTTERS_WITH_NP, "tree": None})
        self.assertEqual(self.get_scores([NESTED], ["()"])["parsed"], 0)

    def test_each_failure_marker_gives_warning_with_gold_location(self):
        markers = *TEXT_MARKERS, "herons wade", "( (None))", "(S (UNK ))"
        for lines in ([], *([marker] for marker in markers)):
            with self.subTest(lines):
                candidates = [OTTERS, *lines, FROGS]
                self.assert_fractions(GOLD, candidates, "2 / 2", "2 / 3")
                warnings = self.get_diagnostics(GOLD, candidates)
                self.assertIn("1 of 3", warnings)
                self.assertIn("gold.mrg:2", find_locations(warnings))

    def test_warning_counts_missing_parses_and_names_first(self):
        warnings = self.get_diagnostics(GOLD, [FROGS])
        self.assertIn("2 of 3", warnings)
        self.assertEqual(find_locations(warnings), ["gold.mrg:1"])

    def test_unparsed_sentence_starting_with_bracket_is_failed_parse(self):
        gold = [OTTERS, "(S (P [) (N herons) (P ]) (V wade))", FROGS]
        self.assert_fractions(gold, [OTTERS, "[ herons ] wade ", FROGS], "2 / 2", "2 / 3")

    def test_extra_blank_lines_and_titles_are_not_failed_parses(self):
        for candidates in ([*GOLD, "", ""], [OTTERS, "", HERONS, "", FROGS], ["Output:", *GOLD]):
            with self.subTest(candidates):
                self.assert_fractions(GOLD, candidates, "3 / 3", "3 / 3")
                self.assertNotIn("gold.mrg", self.get_diagnostics(GOLD, candidates))
        self.assertIn("gold.mrg", self.get_diagnostics(GOLD, [OTTERS, "", FROGS]))

    def test_file_without_trees_is_rejected_and_suggests_empty_tree(self):
        self.assertRegex(self.get_error(GOLD, ["None"]), r"candidates\.mrg.*\(\)")
        self.assert_fractions(GOLD, ["()"], "0 / 0", "0 / 3")

    def test_candidates_for_short_sentences_only_give_same_result(self):
        gold = [NESTED, OTTERS, OTTERS_WITH_NP, NESTED, FROGS]
        for first in ("()", OTTERS):
            short_only = [first, OTTERS_WITH_NP, FROGS]
            complete = [FLAT, first, OTTERS_WITH_NP, FLAT, FROGS]
            self.assertEqual(
                self.assert_succeeds(*self.write_trees(gold, short_only), "--max-words", 2),
                self.assert_succeeds(*self.write_trees(gold, complete), "--max-words", 2),
            )
        double_spaced = [OTTERS, "", OTTERS_WITH_NP, "", FROGS]
        self.assert_fractions(gold, double_spaced, "4 / 4", "4 / 4", "--max-words", 2)
        self.assertEqual(self.get_diagnostics(gold, double_spaced, "--max-words", 2), "")

    def test_gold_tree_of_traces_keeps_its_position(self):
        for candidate in (TRACE_TREE, "()"):
            with self.subTest(candidate):
                gold = [OTTERS, TRACE_TREE, FROGS]
                self.assert_aligned(gold, [OTTERS, candidate, FROGS], [OTTERS, FROGS])
                gold = [TRACE_TREE, NESTED, FLAT]
                self.assert_aligned(gold, [candidate, NESTED, "()"], [NESTED, None])
                self.assert_aligned(gold, [candidate, "None", FLAT], [None, FLAT])

    def test_gold_tree_of_traces_needs_no_candidate(self):
        result = self.get_scores([OTTERS, TRACE_TREE, FROGS], [OTTERS, FROGS])
        self.assertEqual([result[key] for key in ("sentences", "exact", "left_out")], [2, 2, 0])

    def test_gold_file_of_traces_only_is_rejected(self):
        self.assertIn("gold.mrg", self.get_error([TRACE_TREE], [TRACE_TREE]))


class RepeatedSentenceTests(AlignmentTestCase):
    def test_failure_marker_keeps_its_position(self):
        for marker in (*EMPTY_TREES, *TEXT_MARKERS, "otters eat fish in rivers"):
            with self.subTest(marker):
                self.assert_aligned([NESTED, FLAT], [marker, FLAT], [None, FLAT])
                self.assertEqual(self.get_scores([NESTED, FLAT], [marker, FLAT])["exact"], 1)

    def test_title_or_comment_is_not_failed_parse(self):
        for title in TITLES:
            with self.subTest(title):
                self.assert_aligned([NESTED, FLAT], [title, NESTED, "None"], [NESTED, None])
                self.assert_aligned([NESTED, FLAT], [title, "None", FLAT], [None, FLAT])

    def test_title_or_comment_does_not_resolve_ambiguity(self):
        for title in TITLES:
            with self.subTest(title):
                locations = "candidates.mrg:2 gold.mrg:1 gold.mrg:2"
                self.assert_rejected([NESTED, FLAT], [title, NESTED], locations, "()")

    def test_continuation_line_is_not_failed_parse(self):
        wrapped = HERONS.replace(" (V", "\n  (V")
        gold = [HERONS, NESTED, FLAT]
        self.assert_aligned(gold, [wrapped, NESTED, "None"], [HERONS, NESTED, None])
        locations = "candidates.mrg:3 gold.mrg:2 gold.mrg:3"
        self.assert_rejected(gold, [wrapped, NESTED], locations, "()")

    def test_candidate_matching_two_gold_trees_is_rejected(self):
        for candidates in ([FLAT], [FLAT, "", ""]):  # a final blank line may be spacing
            locations = "candidates.mrg:1 gold.mrg:1 gold.mrg:2"
            self.assert_rejected([NESTED, FLAT], candidates, locations, "()")
        gold = [HERONS, NESTED, FROGS, FLAT]
        self.assert_rejected(gold, [FLAT], "candidates.mrg:1 gold.mrg:2 gold.mrg:4", "()")

    def test_empty_tree_for_each_failure_resolves_ambiguity(self):
        trees = [HERONS, NESTED, FROGS, FLAT], ["()", "()", "()", FLAT]
        self.assertEqual(self.get_scores(*trees)["exact"], 1)
        self.assert_aligned(*trees, [None, None, None, FLAT])

    def test_blank_line_for_each_failure_resolves_ambiguity(self):
        gold = [HERONS, NESTED, FLAT, FROGS]
        self.assert_aligned(gold, ["", FLAT, "", FROGS], [None, FLAT, None, FROGS])
        self.assert_aligned(gold, ["", "", FLAT, FROGS], [None, None, FLAT, FROGS])

    def test_empty_tree_that_could_mark_either_failure_does_not_resolve_ambiguity(self):
        locations = "candidates.mrg:2 gold.mrg:2 gold.mrg:3"
        self.assert_rejected([HERONS, NESTED, FLAT], ["()", FLAT], locations, "()")

    def test_blank_line_that_could_mark_excluded_or_scored_sentence_is_rejected(self):
        # The entries are either (failure, OTTERS, failure), or (failure, OTTERS) and spacing.
        trees = [NESTED, OTTERS, OTTERS_WITH_NP], ["", OTTERS, "", ""]
        error = self.get_error(*trees, "--max-words", 2)
        self.assertEqual(find_locations(error), ["candidates.mrg:2", "gold.mrg:2", "gold.mrg:3"])
        self.assert_aligned(trees[0], ["()", OTTERS, "()"], [OTTERS, None], "--max-words", 2)

    def test_ambiguity_error_remedy_selects_either_gold_tree(self):
        gold = [HERONS, NESTED, FLAT]
        remedy = "write () for each failed parse, and remove blank lines"
        self.assertEndsWith(self.get_error(gold, [HERONS, "", "", "", FLAT]), remedy)
        self.assert_fractions(gold, [HERONS, "()", FLAT], "7 / 7", "7 / 14")
        self.assertEqual(self.get_scores(gold, [HERONS, "()", FLAT])["exact"], 2)
        self.assert_aligned(gold, [HERONS, "()", FLAT], [HERONS, None, FLAT])
        self.assert_aligned(gold, [HERONS, FLAT, "()"], [HERONS, FLAT, None])

    def test_ambiguity_among_excluded_sentences_is_ignored(self):
        trees = [NESTED, FLAT, FROGS], [FLAT, FROGS]
        self.assert_aligned(*trees, [FROGS], "--max-words", 2)
        self.assertEqual(self.get_diagnostics(*trees, "--max-words", 2), "")

    def test_alignment_with_one_possible_score_is_accepted(self):
        for gold, candidates, precision, recall in (
            ([HERONS, NESTED, NESTED], [FLAT], "6 / 6", "6 / 15"),
            ([HERONS, NESTED, FLAT], [FLAT, FLAT], "12 / 12", "12 / 14"),
            ([HERONS, NESTED, FROGS, OTTERS], [FLAT, "()"], "6 / 6", "6 / 10"),
            ([NESTED, FROGS, FLAT], [FLAT, FROGS], "7 / 7", "7 / 14"),
            ([NESTED, FROGS, FLAT], [FROGS, NESTED], "7 / 8", "7 / 14"),
        ):
            with self.subTest(gold=gold, candidates=candidates):
                self.assert_fractions(gold, candidates, precision, recall)


class WordMismatchTests(AlignmentTestCase):
    def test_other_letter_case_or_placeholder_matches_with_warning(self):
        for word in ("Herons", "<unk>", "UNK-CAPS", "_RARE_", "UNK", "<UNK-T>", "*UNKNOWN*"):
            with self.subTest(word):
                candidates = [OTTERS, HERONS.replace("herons", word), FROGS]
                self.assert_fractions(GOLD, candidates, "3 / 3", "3 / 3")
                self.assert_aligned(GOLD, candidates, GOLD)
                [warning] = self.get_diagnostics(GOLD, candidates).splitlines()
                for expected in ("1 ", repr(word), "'herons'"):
                    self.assertIn(expected, warning)
                self.assertEqual(find_locations(warning), ["candidates.mrg:2"])

    def test_placeholder_in_gold_tree_matches_any_word(self):
        self.assert_fractions(["(S (N <unk>) (V wade))"], [HERONS], "1 / 1", "1 / 1")

    def test_different_word_is_rejected_with_both_words(self):
        for word in ("skunks", "rarely", "rare", "unknown", "UNKIND"):
            with self.subTest(word):
                candidates = [OTTERS, HERONS.replace("herons", word), FROGS]
                substrings = "word 1", repr(word), "'herons'", "<unk>"
                locations = "candidates.mrg:2 gold.mrg:2"
                error = self.assert_rejected(GOLD, candidates, locations, *substrings)
                self.assertNotIn("()", error)

    def test_missing_word_is_rejected_and_removing_candidate_succeeds(self):
        candidates = [OTTERS, "(S (N herons))", FROGS]
        substrings = "word 2", "missing", "'wade'", "failed"
        error = self.assert_rejected(GOLD, candidates, "candidates.mrg:2 gold.mrg:2", *substrings)
        self.assertNotIn("()", error)
        self.assert_fractions(GOLD, [OTTERS, FROGS], "2 / 2", "2 / 3")

    def test_extra_word_is_rejected(self):
        candidates = [OTTERS, "(S (N herons) (V wade) (. .))", FROGS]
        self.assert_rejected(GOLD, candidates, "candidates.mrg:2 gold.mrg:2", "word 3", "'.'")

    def test_error_names_gold_tree_after_failed_parses(self):
        candidates = [OTTERS, "", FROGS.replace("hop", "jump")]
        self.assert_rejected(GOLD, candidates, "candidates.mrg:3 gold.mrg:3", "word 2", "'jump'")

    def test_error_names_most_similar_gold_tree_not_longest(self):
        long_tree = "(S (N frogs) (V jump) (P over) (D the) (A sleepy) (N otters) (Adv daily))"
        trees = [long_tree, FROGS], [FROGS.replace("hop", "jump")]
        self.assert_rejected(*trees, "candidates.mrg:1 gold.mrg:2", "word 2", "'jump'")

    def test_error_leaves_one_gold_tree_for_each_later_candidate(self):
        candidates = [OTTERS, "(S (N frogs) (V sing))", FROGS]
        self.assert_rejected(GOLD, candidates, "candidates.mrg:2 gold.mrg:2", "word 1", "'frogs'")

    def test_candidates_out_of_order_are_rejected(self):
        locations = "candidates.mrg:2 gold.mrg:2 candidates.mrg:3"
        substrings = "word 1", "'frogs'", "order"
        error = self.assert_rejected(GOLD, [OTTERS, FROGS, HERONS], locations, *substrings)
        self.assertNotIn("()", error)

    def test_second_candidate_for_one_gold_tree_is_rejected(self):
        candidates = [OTTERS, OTTERS_WITH_NP, HERONS, FROGS]
        self.assert_rejected(GOLD, candidates, "candidates.mrg:2 gold.mrg:1 candidates.mrg:1")

    def test_candidate_after_last_gold_tree_is_rejected(self):
        for extra_candidate in ("()", FLAT):
            self.assert_rejected(GOLD, [*GOLD, extra_candidate], "candidates.mrg:4 gold.mrg:3")
        self.assert_fractions([*GOLD, FLAT], [*GOLD, FLAT], "9 / 9", "9 / 9")
