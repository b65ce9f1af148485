"""pcfg.py: malformed grammar files give an error that names the cause."""

import pcfg
from tests.pcfg_support import GrammarTestCase
from tests.support import ROOT, run_script


class GrammarErrorTests(GrammarTestCase):
    def test_invalid_weight_symbol_or_syntax_is_rejected(self):
        for text, *substrings in [
            ("S -> 'a' [3] | 'b' [1]", "sum to 4", "--normalize"),
            ("S -> 'a' [1.0] | 'b'", "no probability"),
            ("S -> 'a' [1.5] | 'b' [-0.5]", "-0.5"),
            ("S -> 'a' [nan]", "nan"),
            ("S -> 'a' [0,5,0] | 'b' [0,5]", "0,5,0"),
            ("S -> 'a' [1] | 'b' [1e-999]", "1e-999"),
            (
                "S -> A Vp [1] ⏎ A -> 'a' [1] ⏎ VP -> 'b' [1]",
                "undefined nonterminal Vp",
                "(did you mean VP?)",
            ),
            ("S -> 'the' 'old' dog [1]", "undefined nonterminal dog", "as in 'dog'"),
            ("S -> 'a' [0.5] 'b' [0.5]", "|"),
            ("S -> 'a [1]", "unmatched ' in 'a"),
            ("S -> A [1] ⏎ A 'a' [1]", "rules.txt:2:", "arrow"),
            ("%start T ⏎ S -> 'a'", "T has no rules"),
            ("1\tS\ta ⏎ x\tS\tb", "rules.txt:2:"),
            ("# nothing", "no rules"),
        ]:
            with self.subTest(text):
                self.assert_fails(self.write_grammar(text), *substrings)

    def test_ambiguous_or_unsupported_notation_is_rejected(self):
        for text, *substrings in [
            ("S -> N Vp 1 ⏎ N -> otters 1 ⏎ VP -> swim 1", "rules.txt:1:", "VP"),
            ("S -> N, V ⏎ N -> otters ⏎ V -> swim", "N,"),
            ("S -> (Det) N ⏎ Det -> the ⏎ N -> cat", "(Det)"),
            ("N -> cat {0.5} | dog p=0.5", "looks like a probability"),
            ("S -> 0 S 1 | 0 1", "0 could be a terminal or a weight", "quote it: '0'"),
            ("S -> a 1 | b 0", "0 could be a terminal or a weight"),
            ("N -> cat, dog, bird", "cat | dog"),
            ("S -> N N 1.0 ⏎ N -> otters 0.75 | herons", "N -> herons has no probability"),
            ("S -> N N # 1.0 ⏎ N -> otters", "looks like a probability"),
            ("N -> 0.75 otters | 0.25 herons", "looks like a probability"),
            ("N -> otters 0,75 | herons", "0,75"),
            ("S -> N N 1.0   N -> otters 1.0", "one rule per line"),
            ("S -> N N ⏎ N -> otters ⏎ herons", "rules.txt:3:"),
            ("1 S N ⏎ 1 N a ⏎ 1 N -> b", "rules.txt:3:"),
            ("2 NONTERMINAL S ⏎ 2 BINARYRULE S N V ⏎ 2 UNARYRULE N otters", "NONTERMINAL"),
            ("4 0.0 S N V", "0.0 is not a valid nonterminal"),
            ("[N] ||| otters ||| -0.288", "rules.txt:1:"),
            ("N -> otters -0.288", "logarithms"),
            ("(S (N otters))", "--treebank"),
            ("", "empty"),
        ]:
            with self.subTest(text):
                self.assert_fails(self.write_grammar(text), *substrings)

    def test_undefined_symbol_gets_suggestion_only_for_similar_nonterminal(self):
        suggestion_marker = "did you mean"
        self.assert_fails(self.write_grammar("S -> Vp 'on' ⏎ VP -> 'go'"), suggestion_marker)
        result = run_script(pcfg, *self.write_grammar("S -> the VP ⏎ VP -> 'go'"))
        self.assertNotIn(suggestion_marker, result.stderr)
        self.assert_fails(
            self.write_grammar("S -> the VP 'on' ⏎ VP -> 'go'"), "undefined nonterminal the"
        )
        result = run_script(pcfg, *self.write_grammar("S -> the VP 'on' ⏎ VP -> 'go'"))
        self.assertNotIn(suggestion_marker, result.stderr)

    def test_prose_trees_word_lists_and_mixed_layouts_are_rejected(self):
        for text, substring in {
            (ROOT / "corpora/village.txt").read_text(encoding="utf-8"): "no rules like",
            (ROOT / "corpora/treebank.mrg").read_text(encoding="utf-8"): "--treebank",
            "I saw Tom ⏎ Tom ran": "no rules like",
            "(S ⏎ (NP (N otters)) ⏎ (VP swim))": "--treebank",
            "otters ⏎ herons ⏎ coots": "no rules like",
            "cat dog ⏎ dog fox ⏎ tea milk": "no rules like",
            "My homework ⏎ S N N ⏎ N otters": "title",
            "S N N | N ⏎ N otters": "one rule",
            "S N N 1 ⏎ N otters ⏎ N herons": "weight",
            "S -> N V ⏎ N otters ⏎ V swim": "rules.txt:2:",
        }.items():
            with self.subTest(text):
                self.assert_fails(self.write_grammar(text), substring)

    def test_syntax_error_is_reported_with_any_weight_option(self):
        for text, *substrings in [
            ("S -> 0 S 1 | 1 0", "quote it"),
            ("N -> otters # .7 | herons # .3", "one rule per line"),
            ("S -> P ⏎ P -> ...", "rules.txt:2:", "quote it"),
            ("S -> N V [.8]    N -> otters [.1]", "one rule per line"),
            ("S -> N V .8    N -> otters .1", "one rule per line"),
            ("S -> N N    N -> 'otters'", "one rule per line"),
            ("[S] ||| [N] ||| -0.1", "write rules like"),
            ("( ⏎ (S -> (1 N V)) ⏎ (N -> (1 . otters)) ⏎ )", "rules.txt:2:", "write rules like"),
            ("[S -> N V [1.0], N -> 'otters' [1.0], V -> 'swim' [1.0]]", "one rule per line"),
            ("S -> N N // a sentence ⏎ N -> otters", "comment"),
            ("N -> otters=0.5 | herons=0.5", "probability"),
            ("S -> N N 1.0 ⏎ N -> otters 0.75 ⏎ N -> herons", "rules.txt:3:"),
            ("%start S ⏎ %start N ⏎ S -> N ⏎ N -> 'a'", "second start"),
        ]:
            for extra_options in ([], ["--as-given"], ["--normalize"]):
                with self.subTest(text):
                    self.assert_fails([*self.write_grammar(text), *extra_options], *substrings)

    def test_malformed_line_error_names_the_cause(self):
        for text, substring in {
            "S -> a ⏎ S T -> b:": "rules.txt:2: expected a rule",
            "S NP ⏎ NP -> a ⏎ NP -> b": "rules.txt:1: expected a rule",
            "S -> a ⏎ T -> b ⏎ T": "rules.txt:3: expected a rule",
            "1 S a ⏎ 1 S b ⏎ | c": "rules.txt:3: expected a rule",
            "S -> a [0.5": "unmatched [",
            "S -> a [1] | ...": "omitted rules of S",
            "(S -> a": "(S is not a valid nonterminal",
            "2 UNARYRULE 'a'": "UNARYRULE is not a valid nonterminal",
            "S -> a . | b .": "ends every rule",
            "S : a ⏎ S : b S": "begins every rule",
            "1 S à a": "begins every rule",
            "S -> Sa | b": "contains the nonterminal S",
            "N -> sea-otters, herons": "seems to separate alternatives",
            "S -> np (NP) ⏎ np -> a ⏎ NP -> b": "'(NP)' (did you mean NP?)",
            "S N V ⏎ N otters ⏎ V -> swim ⏎ V -> dive": "rules.txt:1: expected a rule",
            "S -> a [0] | b [0]": "sum to 0, not 1",
            "S -> a 1 | b 1": "if a final 0 or 1 is a terminal",
            "S -> a [1] | b .5 | c": "S -> c has no probability, but .5 on line 1",
            "S -> a .5 [1] | b": ".5 looks like a probability; put one at the end of every rule",
        }.items():
            with self.subTest(text):
                self.assert_fails(self.write_grammar(text), substring)

    def test_prose_that_resembles_arrowless_rules_is_rejected(self):
        for text in (
            "go go go ⏎ stop go stop",  # no lexical rule
            "go go go ⏎ go home ⏎ we all went home ⏎ they all stayed there",  # mostly prose
        ):
            with self.subTest(text):
                self.assert_fails(self.write_grammar(text), "no rules like")

    def test_directory_or_pattern_with_several_files_is_rejected(self):
        self.write_file("S -> a", "a.txt")
        self.assert_fails(["--grammar", self.directory], "one grammar file")
        self.write_file("S -> b", "b.txt")
        self.assert_fails(["--grammar", self.directory / "*.txt"], "one grammar file")

    def test_file_without_any_rule_shows_its_first_line(self):
        self.assert_fails(
            self.write_grammar("S: <N> <V> ⏎ N: otters|herons"), "rules.txt:1:", "S: <N> <V>"
        )
        self.assert_fails(
            self.write_grammar("# Week 3 ⏎  ⏎ S: <N> <V> ⏎ N: otters|herons"),
            "rules.txt:3:",
            "S: <N> <V>",
        )
