"""pcfg.py: every supported grammar notation is read as the same rules."""

from tests.pcfg_examples import OTTERS_PROBABILITIES, UNIFORM_WARNING
from tests.pcfg_support import GrammarTestCase
from tests.support import load_grammar


class NotationTests(GrammarTestCase):
    def test_arrow_quote_and_whitespace_variants_give_same_grammar(self):
        expected = load_grammar(
            """S -> N' V [1] ⏎ N' -> "o'er" [0.5] | '#' [0.5] ⏎ V -> 'go' [1]"""
        ).probability
        for text in (
            "S → N' V [1] # top ⏎ N' → “o'er” [.5] | ‘#’ [.5] ⏎ V –> ‘go’ [1]",
            "# first \\ ⏎ S->N' V[1] ⏎  ⏎ N'->\"o'er\"[0.5]\\ ⏎  |'#'[0.5] ⏎ V\t-->\xa0'go' [1]",
            "\ufeff%start S\r ⏎ V -> 'go' [1]\r ⏎ "
            "N' -> \"o'er\" [0.5]\r ⏎ | '#' [0.5] ⏎ S -> N' V [1]",
        ):
            self.assertEqual(load_grammar(text).probability, expected)

    def test_tab_separated_counts_with_comments_are_normalized(self):
        grammar = load_grammar(
            "# weights ⏎ 3\tROOT\tNoun sleeps . # usual ⏎ 1\tROOT\tNoun ⏎ 2.5 Noun it"
        )
        expected = {"ROOT -> Noun 'sleeps' '.'": 0.75, "ROOT -> Noun": 0.25, "Noun -> 'it'": 1}
        self.assertEqual(
            {str(rule): probability for rule, probability in grammar.probability.items()}, expected
        )

    def test_headings_continuations_and_mixed_layouts_give_same_grammar(self):
        for text in (
            "[1] S -> N V ⏎ N -> otters [0.75] | herons [0.25] ⏎ V -> swim [1]",
            "S -> N V : 1 ⏎ N -> otters : 0.75 | herons : 0.25 ⏎ V -> swim : 1",
            "S -> N V ; 1 ⏎ N -> otters .75 | herons .25 ⏎ V -> swim 1",
            "S -> N V 1 ⏎ N -> otters .75 | ⏎   herons .25 ⏎ V -> swim 1",
            "2 S N V ⏎ 3 N otters ⏎ 1 N herons ⏎ 5 V swim",
            "S N V 1 ⏎ N 'otters' 3/4 ⏎ N 'herons' 1/4 ⏎ V 'swim' 1",
            "Week 3 ⏎ S -> N V 1 ⏎ Lexicon: ⏎ N -> otters .75 ⏎ -> herons .25 ⏎ V -> swim 1",
            "1. S -> N V [1] ⏎ 2. N -> otters [.75] | herons [.25] ⏎ 3. V -> swim [1]",
            "Grammar ⏎ S ; 1.0 ⏎ S -> N V ; 1 ⏎ N -> otters ; .75 | herons ; .25 ⏎ V -> swim ; 1",
        ):
            with self.subTest(text):
                self.assertEqual(self.get_probabilities(text), OTTERS_PROBABILITIES)

    def test_symbols_are_classified_as_terminals_or_nonterminals(self):
        for text, rule in {
            "N -> cat | dog | bird": "N -> 'bird'",
            "<s> ::= <n>|swim ⏎ <n> ::= otters": "<s> -> 'swim'",
            "S -> D minus D ⏎ D -> 4 | 7": "D -> '4'",
            "S -> D D # 1.0 ⏎ D -> 4 # 0.5 ⏎ D -> 7 # 0.5": "D -> '4'",
            "S -> a S b 0.5 ⏎ S -> s 0.5": "S -> 's'",
            "S -> a A ⏎ A -> b": "S -> 'a' A",
            "S -> a N ⏎ N -> b ⏎ A -> c": "S -> 'a' N",
            "YORK -> York 1.0": "YORK -> 'York'",
            "S -> go . 1.0 ⏎ . -> . 1.0": ". -> '.'",
            "S -> go : 1.0 ⏎ : -> : .5 | ; .5": ": -> ';'",
            "S -> X '' ⏎ X -> 's | ' | n't ⏎ '' -> ''": 'X -> "\'s"',
            "S -> ( S ) | ε": "S ->",
            "S -> N S|<V-N> [1.0] ⏎ S|<V-N> -> N N [1.0] ⏎ N -> 'a' [1.0]": "S -> N S|<V-N>",
            "QP -> # '5' [1.0] ⏎ # -> '#' [1.0]": "QP -> # '5'",
            "S->N -X- ⏎ N->otters ⏎ -X-->swim": "S -> N -X-",
            "1 S Op | ⏎ 1 Op ->": "Op -> '->'",
        }.items():
            with self.subTest(text):
                self.assertIn(rule, self.get_probabilities(text))

    def test_rules_without_arrows_or_weights_are_uniform(self):
        rules = dict.fromkeys(["S -> N V", "N -> 'otters'", "V -> 'swim'"], 1)
        for text in (
            "S N V ⏎ N otters ⏎ V swim",
            "S\tN V ⏎ N\totters ⏎ V\tswim # a verb",
            "# Week 3 ⏎ Grammar rules ⏎ S N V ⏎ Lexicon: ⏎ N otters ⏎ V swim",
        ):
            self.assertEqual(self.get_probabilities(text), rules)
            expected = UNIFORM_WARNING
            if "Lexicon:" in text:
                expected = "rules.txt:2: skipped a line with no rule (also line 4)\n" + expected
            self.assertEqual(self.get_warnings(text), expected)
        self.assertEqual(
            self.get_json(*self.write_grammar("IP N V ⏎ N otters ⏎ V swim"))["start"], "IP"
        )
        self.assertEqual(self.get_probabilities("S D D ⏎ D  4 ⏎ D seven")["D -> '4'"], 0.5)

    def test_unquoted_symbols_without_rules_are_terminals_with_either_arrow(self):
        expected = {"S -> N 'swim'": 1, "N -> 'otters'": 0.5, "N -> 'herons'": 0.5}
        for arrow in ("->", "::="):
            self.assertEqual(
                self.get_probabilities(f"S {arrow} N swim ⏎ N {arrow} otters | herons"), expected
            )

    def test_arrows_copied_from_pdf_are_recognized(self):
        for arrow in ("−→", "=⇒", "−>", "\uf0e0"):
            self.assertEqual(self.get_probabilities(f"S {arrow} a b 1.0"), {"S -> 'a' 'b'": 1})

    def test_escape_epsilon_and_continuation_work_in_every_layout(self):
        for template in ("S -> {} [1]", "1 S {}", "S {} 1"):
            self.assertEqual(self.get_probabilities(template.format(r"a\#b")), {"S -> 'a#b'": 1})
            self.assertEqual(self.get_probabilities(template.format("ε")), {"S ->": 1})
            self.assertEqual(
                self.get_probabilities(template.format("a \\ ⏎ b")), {"S -> 'a' 'b'": 1}
            )
        self.assertIn("S -> N '#' N", self.get_probabilities(r"1 S N \# N ⏎ 1 N otters"))
        self.assertEqual(self.get_probabilities("S -> 'a' S [.5] | ε [.5]")["S ->"], 0.5)

    def test_quoted_terminal_on_continuation_line_is_one_symbol(self):
        for text in (
            "S -> S S \\ ⏎ | 'New York'",
            "S -> S S ⏎ | 'New York'",
            "S -> S S | ⏎ 'New York'",
        ):
            self.assertEqual(
                self.get_probabilities(text), {"S -> S S": 0.5, "S -> 'New York'": 0.5}
            )

    def test_symbols_that_resemble_syntax_are_read_as_symbols(self):
        for text, rule in {
            "S Rules ⏎ Rules apply": "Rules -> 'apply'",  # not a heading: a rule uses it
            "S -> a ⏎ % more soon ⏎ // or later": "S -> 'a'",
            "S N V 1 ⏎ N otters 1 ⏎ V ; 1": "V -> ';'",  # not a start declaration: not first
            "1 S Or ⏎ 1 Or | ⏎ ⏎ Lexicon:": "Or -> '|'",
            "1 S [ S ] ⏎ 1 S x": "S -> '[' S ']'",
            "S -> a # or | b": "S -> 'a'",
            "S -> 'a' 1 | 'b' 0": "S -> 'b'",
            "S -> a [1] | 0 [0]": "S -> '0'",
            "S -> ... ⏎ ... -> dots": "S -> ...",
            "S -> ... [1]": "S -> '...'",
            "S -> 'go' '' ⏎ '' -> \"''\"": "S -> 'go' ''",
            "S -> ε ⏎ ε -> e": "S -> ε",
            "S -> I ⏎ I -> I": "I -> 'I'",
            "S -> S | a": "S -> S",
            "S -> . ⏎ . -> . | ?": ". -> '.'",
            "S -> a ⏎ 7 -> seven": "7 -> 'seven'",
            "1 S 7 ⏎ 1 7 seven": "S -> 7",
            "S a ⏎ S S S": "S -> 'a'",
            "S -> let S | let go": "S -> 'let' 'go'",
            "S -> A b ⏎ A -> Al": "A -> 'Al'",
            "S -> N V [1] ⏎ N -> otters .75 | herons .25 ⏎ V -> N N 1": "V -> N N",
            "1 S S -> ⏎ 1 S x": "S -> S '->'",
            "S N swim ⏎ N otters": "S -> N 'swim'",
            "S -> Sam": "S -> 'Sam'",
            "S -> Det N ⏎ Det -> a ⏎ N -> DET b | c": "N -> 'DET' 'b'",
        }.items():
            with self.subTest(text):
                self.assertIn(rule, self.get_probabilities(text))

    def test_grammar_gives_exactly_the_expected_warnings(self):
        for text, expected_warning in {
            "Week 3 ⏎ S -> a [1]": "rules.txt:1: skipped a line with no rule\n",
            "Week 3 ⏎ S -> a [1] ⏎ Lexicon:": "rules.txt:1: skipped a line with no rule "
            "(also line 3)\n",
            "S -> a | a": UNIFORM_WARNING
            + "rules.txt: duplicate rules are counted once: S -> 'a'\n",
            "2 S a": "rules.txt: normalised the weights of S to sum to 1; "
            "use --as-given to keep them\n",
            "S -> a [0.995]": "rules.txt: used the probabilities as given, "
            "although their sum is not 1: S (0.995)\n",
            "%start S ⏎ N -> a [1] ⏎ S -> N [1]": "",
            "S -> verb Verb [1] ⏎ Verb -> go [1]": "",  # resembles a preterminal, not a phrase
            "S -> s S [.5] | b [.5]": "",  # resembles a single-letter nonterminal
            "S -> 7 [1]": "",
            "N -> otters 0.500001 | herons 0.500001": "",
            "N -> otters 0.50001 | herons 0.50001": "rules.txt: used the probabilities as given, "
            "although their sum is not 1: N (1.00002)\n",
            "S -> epsilon delta [1]": "",
            "S -> 7 otters [1]": "",
            "S -> go [1] ⏎ Topic -> otters [1]": "",  # a preterminal is not a start candidate
        }.items():
            with self.subTest(text):
                self.assertEqual(self.get_warnings(text), expected_warning)
        self.assertEqual(self.get_warnings("N -> a [1] ⏎ S -> N [1]", "--start", "N"), "")
