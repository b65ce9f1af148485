"""pcfg.py: reading trees in the formats of courses, parsers and corpora."""

import re
from unittest import mock

import pcfg
from tests.pcfg_examples import CAT
from tests.pcfg_support import TreebankTestCase, get_batch_results
from tests.support import run_script

TWO_TREES = "(S\n  (NP (N a))\n  (VP (V b)))\n" * 2
ESCAPED_LEFT_BRACKET = "-LRB-"


class TreeSyntaxTests(TreebankTestCase):
    def test_bracket_and_whitespace_variants_give_expected_rules(self):
        for text, rules in {
            "( (S (N a)) (. .))": "ROOT -> S .; S -> N; N -> 'a'; . -> '.'",
            "(S (NP New York) sleeps)": "S -> NP 'sleeps'; NP -> 'New' 'York'",
            "(S (NP-SBJ (-NONE- *)) (VP (V go)))": "S -> VP; VP -> V; V -> 'go'",
            "( (S (N a)) (ID text,1.2))": "ROOT -> S; S -> N; N -> 'a'",
            "(S (ID a))": "S -> ID; ID -> 'a'",
            "[S [NP I] [VP eat]]": "S -> NP VP; NP -> 'I'; VP -> 'eat'",
            "(S (X [) (Y ]))": "S -> X Y; X -> '['; Y -> ']'",
            "(S 10\xa0000)": "S -> '10\xa0000'",
            "(S(N a))(S\n(N\na\n)\n)": "S -> N; N -> 'a'",
            "1. (S a)\n(2) [S a]": "S -> 'a'",
            "\ufeff(S\r\n\xa0\xa0(N\ta))\r\n": "S -> N; N -> 'a'",
        }.items():
            with self.subTest(text):
                self.assertEqual(
                    self.estimate_probabilities(text), dict.fromkeys(rules.split("; "), 1)
                )

    def test_function_tags_are_removed_only_with_strip_tags(self):
        tree = "(S (NP-SBJ-1 we) (-LRB- -LRB-))"
        self.assertIn("S -> NP-SBJ-1 -LRB-", self.estimate_probabilities(tree))
        self.assertIn("S -> NP -LRB-", self.estimate_probabilities(tree, "--strip-tags"))

    def test_asterisk_operator_multiword_node_and_compound_label_are_kept(self):
        self.assertIn(
            "OP -> '*'", self.format_derivations("(E (D 4) (OP *) (D 7) (X (-NONE- *T*-1)))")[0]
        )
        self.assertIn(
            "VP -> 'has' 'swum'", self.format_derivations("(S (NP the otter) (VP has swum))")[0]
        )
        [rules] = self.format_derivations("(NP;*SBJ* (NP|<DT-JJ> a) (ADVP|PRT b))", strip_tags=True)
        self.assertIn("NP -> NP|<DT-JJ> ADVP|PRT;", rules)

    def test_strip_tags_keeps_unary_chains_and_parent_annotations(self):
        for label, expected in {
            "S-NOM-SBJ+VP": "S+VP",
            "S+VP-TPC-1": "S+VP",
            "SBAR-ADV+S-NOM=2+VP": "SBAR+S+VP",
            "S+VP": "S+VP",
            "NP-SBJ^S": "NP^S",
            "NP-SBJ^S-TPC": "NP^S",
            "S-NOM+VP^PP-LOC": "S+VP^PP",
            "PRN-1+-LRB-": "PRN+-LRB-",
            "NP-SBJ+PRP$": "NP+PRP$",
            "+": "+",
        }.items():
            with self.subTest(label):
                tree = f"({label} swim)"
                self.assertEqual(
                    self.format_derivations(tree, strip_tags=True), [f"{expected} -> 'swim'"]
                )
                self.assertEqual(self.format_derivations(tree), [f"{label} -> 'swim'"])

    def test_strip_tags_merges_counts_of_equal_unary_chains(self):
        text = "(X (S-NOM-SBJ+VP swim)) (X (S+VP swim)) (X (S-NOM+VP dive)) (X (S-NOM dive))"
        rules = self.estimate_probabilities(text, "--strip-tags")
        self.assertEqual((rules["X -> S+VP"], rules["X -> S"]), (3 / 4, 1 / 4))
        options = *self.write_treebank(text), "--strip-tags"
        self.assertAlmostEqual(
            self.get_probability(*options, "--score", "(X (S-ADV+VP swim))"), 3 / 4 * 2 / 3
        )
        self.assertEqual(self.get_json(*options, "--rule", "X -> S-NOM+VP")["count"], 3)

    def test_depth_and_size_limits_are_enforced(self):
        deepest_tree = "(S " * 500 + "a" + ")" * 500
        self.assertEqual(
            self.estimate_probabilities(deepest_tree), {"S -> S": 499 / 500, "S -> 'a'": 1 / 500}
        )
        self.assert_fails(["--treebank", self.write_file(f"(S {deepest_tree})")], "500")
        with mock.patch.object(pcfg, "MAX_INPUT_BYTES", 3):
            self.assert_fails(["--treebank", self.write_file("(S a)")], "limit")
            self.assert_fails(["--treebank", "-"], "limit", stdin="(S a)")


class LemmaColumnTests(TreebankTestCase):
    def test_repeated_word_is_not_read_as_lemma(self):
        for text, expected in {
            "(S (N bye bye))": "bye bye",
            "(S (N bye bye) (V now) (V then))": "bye bye now then",
            "(S (A a a) (B b b))": "a a b b",
            "(S (NP the otter) (VP has swum))": "the otter has swum",
            "(S (NP the otter) (VP said (NP bye bye)))": "the otter said bye bye",
            "(S (NP <unk> <unk>) (VP chased (NP the otter)))": "<unk> <unk> chased the otter",
            "(S (NP <unk> <unk>) (VP chased (NP <unk> <unk>)))": "<unk> <unk> chased <unk> <unk>",
            "(S (NP the otter) (VP had had))": "the otter had had",
            "(S (NP Bora Bora) (VP has sunk))": "Bora Bora has sunk",
        }.items():
            for tree_count in (1, 30):
                with self.subTest(text, tree_count=tree_count):
                    self.assertEqual(self.get_yields(text * tree_count), [expected] * tree_count)

    def test_one_repeated_word_beside_alliteration_is_not_read_as_lemma(self):
        text = "(S (NP-SBJ the tide) (ADVP very very))"
        self.assertEqual(self.get_yields(text), ["the tide very very"])

    def test_tree_with_repeated_word_can_be_scored(self):
        tree = "(S (NP the otter) (VP said (NP bye bye)))"
        # The two NP rules have probability 1/2 each.
        self.assertAlmostEqual(
            self.get_probability(*self.write_treebank(tree), "--score", tree), 1 / 4
        )

    def test_lemma_column_with_one_repeated_word_is_rejected(self):
        treebank = self.write_treebank("(S (PRP we we) (VBD went go))")
        self.assert_fails(treebank, "trees.mrg:1: a lemma", "(PRP we we)", "remove the lemmas")
        self.assertEqual(self.get_yields("(S (PRP we) (VBD went))"), ["we went"])

    def test_lemma_column_is_rejected_until_lemmas_are_removed(self):
        text = (
            "(S (NP (D The the) (N otters otter)) (VP (V swam swim) (P in in)) (. . .))\n"
            "(S (NP (N Herons heron)) (VP (V wade wade)) (. . .))"
        )
        self.assert_fails(self.write_treebank(text), "lemma")
        without_lemmas = re.sub(r" [^ ()]+\)", ")", text)
        self.assertEqual(self.get_yields(without_lemmas), ["The otters swam in .", "Herons wade ."])


class NullElementTests(TreebankTestCase):
    def test_null_element_0_is_dropped_with_warning(self):
        for text, expected in {
            "(VP said (SBAR 0 (S otters swim)))": "(VP said (SBAR (S otters swim)))",
            "(VP said (SBAR-ADV-1 0 (S otters swim)))": "(VP said (SBAR-ADV-1 (S otters swim)))",
            "(NP fish (SBAR (WHNP 0) (S otters eat)))": "(NP fish (SBAR (S otters eat)))",
            "(NP fish (SBAR (WHNP-1 0) (S we eat (NP *T*-1))))": "(NP fish (SBAR (S we eat)))",
            "(NP time (SBAR (WHADVP-2 0) (S to swim)))": "(NP time (SBAR (S to swim)))",
            "(VP said (SBAR 0 (S *T*-1)))": "(VP said)",
            "[VP said [SBAR 0 [S otters swim]]]": "(VP said (SBAR (S otters swim)))",
            "(VP said\n  (SBAR 0\n    (S otters swim)))": "(VP said (SBAR (S otters swim)))",
        }.items():
            for options in ([], ["--strip-tags"]):
                with self.subTest(text, options=options):
                    self.assertEqual(
                        self.estimate_probabilities(text, *options),
                        self.estimate_probabilities(expected, *options),
                    )
                    self.assertNotEqual(self.get_treebank_warnings(text), "")
                    self.assertEqual(self.get_treebank_warnings(expected), "")

    def test_number_0_is_kept_with_or_without_null_elements_in_file(self):
        for text, expected in {
            "(NP (CD 0))": "0",
            "(E (D 0) (OP +) (D 0))": "0 + 0",
            "(NP 0 degrees)": "0 degrees",
            "(S (NP 0) (VP is (ADJP even)))": "0 is even",
            "(S 0 (S 0 1) 1)": "0 0 1 1",
            "(SBAR if (S (NP 0) (VP wins)))": "if 0 wins",
            "(WHNP which (CD 0))": "which 0",
        }.items():
            with self.subTest(text):
                self.assertEqual(self.get_yields(text), [expected])
                self.assertEqual(self.get_treebank_warnings(text), "")
                with_null_element = f"{text}\n(VP said (SBAR 0 (S (NP *) swim)))"
                self.assertEqual(self.get_yields(with_null_element), [expected, "said swim"])

    def test_tagged_and_untagged_null_elements_give_same_rules(self):
        untagged = "(S (NP we) (VP said (SBAR 0 (S (NP fish (SBAR (WHNP 0) (S we eat))) swim))))"
        tagged = untagged.replace(" 0", " (-NONE- 0)")
        rules = self.estimate_probabilities(untagged)
        self.assertEqual(rules, self.estimate_probabilities(tagged))
        self.assertEqual(rules["SBAR -> S"], 1)

    def test_treebank_tree_with_null_element_can_be_scored_and_its_words_parsed(self):
        tree = "(S we (VP said (SBAR 0 (S otters swim))))"
        treebank = self.write_treebank(tree)
        # The two S rules have probability 1/2 each.
        self.assertAlmostEqual(self.get_probability(*treebank, "--score", tree), 1 / 4)
        self.assertAlmostEqual(
            self.get_probability(*treebank, "--parse", "we said otters swim"), 1 / 4
        )


class TreeNumberTests(TreebankTestCase):
    NUMBER_FORMATS = "{}\t", "{}\n", "{}: ", "({})\n", "({}) "

    def format_numbered_trees(self, numbers, number_format):
        """Return one tree for each of `numbers`: (S w0), (S w1) and so on."""
        return "\n".join(
            f"{number_format.format(number)}(S w{index})" for index, number in enumerate(numbers)
        )

    def test_consecutive_restarting_or_long_ascending_numbers_are_skipped(self):
        for numbers in (
            [1],
            [1, 2],
            [0, 1, 2],
            [7, 8, 9],
            [1, 2, 3, 1, 2],
            [1, 2, 1, 1, 2],
            [2, 3, 5, 8, 13, 21, 34, 55, 89, 144],
        ):
            for number_format in (*self.NUMBER_FORMATS, "{}. "):
                text = self.format_numbered_trees(numbers, number_format)
                with self.subTest(text):
                    probabilities = list(self.estimate_probabilities(text).values())
                    self.assertEqual(probabilities, [1 / len(numbers)] * len(numbers))

    def test_tree_counts_are_rejected(self):
        for counts in (
            [3, 1],
            [100, 5],
            [1, 3],
            [5, 20, 75],
            [2, 3, 1],
            [2, 3, 5, 8, 13, 21, 34, 55, 89],
            [10, 9, 8, 7, 6, 5, 4, 3, 2, 1],
        ):
            for number_format in self.NUMBER_FORMATS:
                text = self.format_numbered_trees(counts, number_format)
                with self.subTest(text):
                    self.assert_fails(self.write_treebank(text), "trees.mrg", "count", "repeat")

    def test_tree_counts_before_multiline_or_square_bracket_trees_are_rejected(self):
        for text in (
            "3\t(S\n  (N otters))\n1\t(S\n  (N herons))",
            "3\t[S [N otters]]\n1\t[S [N herons]]",
            "Exercise 2\r\n\r\n3\t(S (N otters))\r\n\r\n1\t(S (N herons))\r\n",
        ):
            with self.subTest(text):
                self.assert_fails(self.write_treebank(text), "count")

    def test_tree_counts_followed_by_space_are_rejected_as_counts(self):
        self.assert_fails(self.write_treebank("3 (S (N otters))\n1 (S (N herons))"), "count")

    def test_count_before_only_one_of_two_trees_is_rejected(self):
        self.assert_fails(self.write_treebank("3\t(S (N otters))\n(S (N herons))"), "count")

    def test_repeating_trees_or_deleting_counts_gives_expected_probability(self):
        otters, herons = "(S (N otters))\n", "(S (N herons))\n"
        self.assert_fails(self.write_treebank(f"3\t{otters}1\t{herons}"), "count")
        self.assertEqual(self.estimate_probabilities(3 * otters + herons)["N -> 'otters'"], 3 / 4)
        self.assertEqual(self.estimate_probabilities(otters + herons)["N -> 'otters'"], 1 / 2)

    def test_each_file_has_its_own_numbering(self):
        first = self.write_file("1\t(S a)\n2\t(S a)", "first.mrg")
        second = self.write_file("11\t(S a)\n12\t(S b)", "second.mrg")
        self.assertEqual(
            self.get_json("--treebank", first, second, "--rule", "S -> a")["probability"], 3 / 4
        )

    def test_any_numbers_are_skipped_in_trees_to_score(self):
        grammar = self.write_grammar("S -> a .75 | b .25")
        results = get_batch_results(*grammar, "--score", "-", lines=["3\t(S a)", "1\t(S b)"])
        self.assertEqual([result["tree"] for result in results], ["(S a)", "(S b)"])


class RootTests(TreebankTestCase):
    def test_different_root_labels_get_common_root(self):
        rules = self.estimate_probabilities("(S (N a)) (NP (N b))")
        self.assertEqual((rules["ROOT -> S"], rules["ROOT -> NP"]), (0.5, 0.5))
        rules = self.estimate_probabilities("(ROOT (S a)) (S a)")
        self.assertEqual(rules, {"ROOT -> S": 1, "S -> 'a'": 1})

    def test_warning_lists_at_most_five_root_labels(self):
        treebank = self.write_treebank("".join(f"({label} a)" for label in "ABCDEFG"))
        self.assertIn("A, B, C, D, E and 2 more\n", self.assert_succeeds(*treebank).stderr)

    def test_unlabelled_outer_bracket_is_read_as_root(self):
        warning = "pcfg: warning: read 1 unlabelled outer bracket as ROOT\n"
        treebank = self.write_treebank(f"({CAT})")
        self.assertEqual(self.assert_succeeds(*treebank).stderr, warning)
        self.assertEqual(self.assert_succeeds(*treebank, "--score", f"({CAT})").stderr, 2 * warning)
        self.assertEqual(
            self.assert_succeeds(*treebank, "--score", f"(ROOT {CAT})").stderr, warning
        )
        for tree in (f"(ROOT {CAT})", f"({CAT} {CAT})"):
            with self.subTest(tree):
                self.assertTrue(self.get_json("--score", tree)["tree"].startswith("(ROOT"))


class SkippedContentTests(TreebankTestCase):
    def test_skipped_lines_and_removed_or_added_nodes_are_reported(self):
        self.assertIn(
            "skipped 2 lines",
            self.get_treebank_warnings("Trees (week 3)\n(S a)\n# (S (N b))\n(S b)"),
        )
        self.assertIn(
            "1 -NONE- element, 1 empty constituent",
            self.get_treebank_warnings("(S (NP (-NONE- *)) a)"),
        )
        self.assertIn("added ROOT above 2 trees", self.get_treebank_warnings("(S a) (NP b)"))
        self.assertEqual(self.get_treebank_warnings("(S a)"), "")

    def test_traces_numbers_scores_and_comments_are_dropped_with_warning(self):
        for text, warning in {
            "(S (NP *pro*) (V swim) (NP *T*-1) (NP *))": "3 traces",
            "(S (NP *speaker+hearer*) (V swim))": "1 trace",
            "(S (SYM *SLASH*) (V swim) (NP *T*-1 *T*-2))": "not as words: *SLASH*, *T*\n",
            "(1) \n(S (V swim))": "1 tree number",
            "1\t(S (V swim))": "1 tree number",
            "(S (V swim)) (p=0.25)": "1 score",
            "(S (V swim)) # 2.5E-4": "1 score",
            "(S (V swim))\t-12.5\n": "1 score",
            "()\n(S (V swim))\n(())\n(ROOT)": "3 empty trees",
            "/* one\n(S (V a)) */ (S (V swim))\n/~*\n(x\n*~/": "2 comment blocks",
            "[Exercise 1]\n(S (V swim))": "skipped 1 line",
        }.items():
            with self.subTest(text):
                self.assertEqual(self.format_derivations(text), ["S -> V; V -> 'swim'"])
                self.assertIn(
                    warning, self.assert_succeeds("--treebank", self.write_file(text)).stderr
                )

    def test_traces_are_counted_by_kind_and_kept_if_grammar_has_them(self):
        self.assertEqual(pcfg.score(pcfg.grammar_from_text("S -> *pro*"), "(S *pro*)"), 0)
        warnings = self.assert_succeeds(
            *self.write_treebank("(S (A *pro*) (-NONE- *pro*) b (ID *pro*))")
        ).stderr
        self.assertIn("2 traces, 1 empty constituent, 1 -NONE- element, 1 ID node", warnings)

    def test_title_line_is_skipped_with_its_location(self):
        self.assertRegex(
            self.assert_succeeds(*self.write_treebank(f"a) Easy\n{CAT}")).stderr,
            "trees.mrg:1: skipped",
        )
        self.assertIn("line 1: skipped", self.assert_succeeds("--score", f"Easy\n{CAT}").stderr)
        trees = pcfg.parse_treebank_text("[S\n  [N otters]]")
        self.assertEqual(str(trees[0].derivation[0]), "S -> N")


class MalformedTreeTests(TreebankTestCase):
    def test_missing_bracket_is_reported_at_first_line_of_tree(self):
        layouts = "(S\n  (NP (N a))\n  (VP (V b)))", "(S (NP a)\n   (VP b))", "(S (NP a) b)"
        for tree in layouts:
            for offset in (offset for offset, char in enumerate(tree) if char in "()"):
                text = f"{TWO_TREES}{tree[:offset]}{tree[offset + 1 :]}\n{TWO_TREES}"
                self.assert_fails(["--treebank", self.write_file(text)], "input.txt:7:")

    def test_error_in_indented_tree_is_not_attributed_to_title(self):
        for text, line in {
            "Week three\n  (S (N a)": 2,
            "(S a)\nWeek four\n  (S (N a)": 3,
            "(S a)\n\n  (S (N a)": 3,
        }.items():
            self.assert_fails(["--treebank", self.write_file(text)], f"input.txt:{line}:")

    def test_text_beside_tree_or_file_of_other_type_is_rejected(self):
        for text, substring in {
            "(S (N f(x)))": "-LRB- and ) as -RRB-",
            "(S a) hello": "'hello' after the tree",
            "Tree one: (S (N a))": "before a tree",
            "(S [NP I] (VP eat))": "mixes",
            "": "no trees",
            "S -> 'a'": "--grammar",
            b"%PDF-1.4\n%\xe2\xe3\xcf\xd3": "PDF",
        }.items():
            with self.subTest(text):
                self.assert_fails(["--treebank", self.write_file(text)], substring)

    def test_unsupported_tree_notation_is_rejected_with_line_number(self):
        for text, substring in {
            "(S (N Otters otter) (V swim swim) (P in in))": "lemma",
            "(S (NP I) [VP eat])": "mixes",
            "(S [Det the] (N cat))": "mixes",
            "[S (NP I) [VP eat]]": "mixes",
            '["S", ["N", "otters"], ["V", "swim"]]': "JSON",
            "(S (V go go) (P in in))": "lemma",
            "S(N(otters) V(swim))": "write a tree as (S (NP I) (VP eat))",
            "(S (N (otters)))": "no brackets of its own",
            "(S a)\n/* (S b)": "unterminated comment",
            "(S (N a\x9b))": "invalid character",
        }.items():
            with self.subTest(text):
                self.assert_fails(["--treebank", self.write_file(text)], substring)
                stderr = run_script(pcfg, "--treebank", self.write_file(text)).stderr
                self.assertRegex(stderr, r"input\.txt:\d: ")

    def test_lrb_is_suggested_only_for_parenthesis_in_word(self):
        for text in ("(S (N f(x)))", "(S (P () (N a) (P )))", "(S (X :-)) (N a))"):
            self.assert_fails(["--treebank", self.write_file(text)], ESCAPED_LEFT_BRACKET)
        for text in ("(S (N (otters)))", "(S (N a)", "(S(N a)(V b)", "(S (N a)))"):
            self.assertNotIn(
                ESCAPED_LEFT_BRACKET, run_script(pcfg, "--treebank", self.write_file(text)).stderr
            )

    def test_unbalanced_or_empty_square_brackets_are_rejected(self):
        self.assert_fails(self.write_treebank("[S a\n  [N b]]\n  [V c]]"), "trees.mrg:1:")
        self.assert_fails(["--score", "[]"], "[] has no children")
