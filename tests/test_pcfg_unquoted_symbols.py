"""pcfg.py: diagnostics for unquoted symbols that may be typos, and their removal by quoting."""

import re
from unittest import mock

import pcfg
from pcfg import Word
from tests.pcfg_examples import UNIFORM_WARNING
from tests.support import PcfgTestCase, load_grammar, run_script

SMALL_LEXICON = " | ".join(f"name{index}" for index in range(24))
LARGE_LEXICON = " | ".join(f"name{index}" for index in range(200))
# The start of any diagnostic about a symbol. Tests require it to match as well as not to match.
LOCATION_PATTERN = r":\d+: "
SYMBOL_LOCATION_PATTERN = r":\d+: (?:unquoted symbol |undefined symbol ')?{}"


def quote_terminal(text, word):
    """Return the grammar `text` with each right-hand-side occurrence of `word` in quotes."""
    pattern = rf"(?:(?<=[^⏎] )|(?<=->)){re.escape(word)}(?!\S)"
    return re.sub(pattern, lambda _: str(Word(word)), text)


class UnquotedSymbolErrorTests(PcfgTestCase):
    def assert_rejected_until_quoted(self, cases):
        """Assert an error for each case's word with any option, and no diagnostic once quoted.

        Each case is (grammar text, word, line number, *substrings of the error).
        """
        for text, word, line, *details in cases:
            with self.subTest(text):
                substrings = f"rules.txt:{line}: ", f"quote it: {Word(word)}", *details
                for options in ([], ["--as-given"], ["--normalize"]):
                    self.assert_fails([*self.write_grammar(text), *options], *substrings)
                pattern = SYMBOL_LOCATION_PATTERN.format(re.escape(word))
                self.assertRegex(run_script(pcfg, *self.write_grammar(text)).stderr, pattern)
                grammar, warnings = self.load_with_suggested_quotes(text)
                self.assertIn(word, grammar.words)
                self.assertNotRegex(warnings, pattern)

    def load_with_suggested_quotes(self, text):
        """Quote each symbol that an error names, and return the grammar and its warnings."""
        for _ in range(4):
            reporter = mock.Mock()
            try:
                grammar = load_grammar(text, reporter=reporter)
            except pcfg.InputError as error:
                text = quote_terminal(text, re.search("quote it: .(.*).$", str(error))[1])
            else:
                messages = [call.args[0] for call in reporter.warn.call_args_list]
                return grammar, "\n".join(map(pcfg.format_message, messages))
        self.fail(f"grammar is still rejected after 4 corrections: {text}")

    def test_start_rule_whose_terminals_resemble_unreachable_nonterminals_is_rejected(self):
        self.assert_rejected_until_quoted([
            ("s->n,v ⏎ n->otters ⏎ v->swim", "n,v", 1),
            ("s->n,v 1 ⏎ n->otters 1 ⏎ v->swim 1", "n,v", 1),
            ("S -> Np Vp ⏎ NP -> otters ⏎ VP -> swim", "Np", 1, "NP"),
            ("S -> n v ⏎ N -> otters ⏎ V -> swim", "n", 1, "unused nonterminal N"),
            ("NP -> det n ⏎ Det -> the ⏎ N -> otters", "det", 1, "Det"),
            ("S: NP VP 1.0 ⏎ NP: otters 1.0 ⏎ VP: swim 1.0", "NP", 1, "NP:"),
            ("S -> NP+VP ⏎ NP -> otters ⏎ VP -> swim", "NP+VP", 1),
            ("S -> vp ⏎ VP -> VP too | swim", "vp", 1),
        ])  # fmt: skip

    def test_misspelled_nonterminal_beside_nonterminal_is_rejected(self):
        self.assert_rejected_until_quoted([
            ("S -> N Vp | VP ⏎ N -> otters ⏎ VP -> swim", "Vp", 1, "VP"),
            ("s -> n v | (n) v ⏎ n -> otters ⏎ v -> swim", "(n)", 1),
        ])  # fmt: skip

    def test_separator_between_terminals_is_rejected(self):
        self.assert_rejected_until_quoted([
            ("N -> otters / herons", "/", 1),
            ("N -> otters , herons", ",", 1),
            ("1 N otters | herons", "|", 1),
            ("S -> N ⏎ N -> otters; herons; coots", "otters;", 2),
            ("N -> otters,herons", "otters,herons", 1),
            ("N -> otters = 1.0", "=", 1),
            ("N -> otters = 0.5 | herons = 0.5", "=", 1),
        ])  # fmt: skip

    def test_one_missing_semicolon_before_weight_is_rejected(self):
        self.assert_rejected_until_quoted([
            ("N -> otters ; .5 ⏎ N -> herons .25 ⏎ N -> coots ; .25", ";", 1, "missing on line 2"),
            ("S -> N N ; .5 ⏎ S -> N .5 ⏎ N -> otters ; 1", ";", 1, "missing on line 2"),
        ])  # fmt: skip

    def test_same_first_or_last_terminal_in_every_rule_is_rejected(self):
        rules = [("S", "N V"), ("N", "otters"), ("V", "swim")]
        self.assert_rejected_until_quoted(
            (" ⏎ ".join(f"{lhs} {arrow} {rhs}{weight}" for lhs, rhs in rules), arrow, 1)
            for arrow in ("à", ":=", "--->", "g", "=")
            for weight in (" 1.0", "")
        )
        self.assert_rejected_until_quoted([
            ("S -> N N end ⏎ N -> otters end", "end", 1, "ends"),
            ("S à a S .5 ⏎ S à b .5", "à", 1),
        ])  # fmt: skip

    def test_concatenated_symbols_are_rejected(self):
        self.assert_rejected_until_quoted([
            ("S -> aSb | ab", "aSb", 1, "spaces"),
            ("S -> AB | BA ⏎ A -> a ⏎ B -> b", "AB", 1, "spaces"),
            ("S -> b ⏎ S -> Sa", "Sa", 2, "spaces"),
            ("E -> TE' ⏎ E' -> + T ⏎ T -> x", "TE'", 1, "spaces"),
            ("S -> N V ⏎ N -> otters | herons | USA ⏎ V -> swim", "USA", 2),
        ])  # fmt: skip
        self.assertIn("S -> 'a' S 'b'", self.get_probabilities("S -> a S b | ab"))

    def test_final_digit_that_could_be_weight_is_rejected(self):
        self.assert_rejected_until_quoted([("S -> 0 S 1 | 1 0", "0", 1)])
        rules = self.get_probabilities("S -> a '1' | b '1'")
        self.assertEqual(rules, {"S -> 'a' '1'": 0.5, "S -> 'b' '1'": 0.5})

    def test_hash_that_comments_out_rhs_and_weight_is_rejected_until_escaped(self):
        for weight in ("0.5", "[0.5]", "; 0.5", "2"):
            text = " ⏎ ".join(f"{rule} {weight}" for rule in ("QP -> CD", "QP -> # CD", "CD -> x"))
            self.assert_fails(
                [*self.write_grammar(text), "--normalize"], "rules.txt:2: # CD", "\\#"
            )
            self.assertIn(
                "QP -> '#' CD", self.get_probabilities(text.replace("#", "\\#"), normalize=True)
            )
        self.assertEqual(self.get_warnings("S -> a # rule 1 ⏎ S -> b # rule 2"), UNIFORM_WARNING)


class UnquotedSymbolWarningTests(PcfgTestCase):
    def test_suspicious_terminal_warns_with_line_number_until_quoted(self):
        for text, word, line, reason in (
            ("S -> NP ⏎ NP -> Proper-Noun ⏎ ProperNoun -> Ann", "Proper-Noun", 2, "ProperNoun"),
            ("S -> Misc ⏎ Misc -> place ⏎ Place -> here", "place", 2, "unused nonterminal Place"),
            ("S -> N vp ⏎ N -> otters ⏎ VP -> swim", "vp", 1, "unused nonterminal VP"),
            ("S -> NP ⏎ NP -> Det n ⏎ Det -> the ⏎ N -> otters", "n", 2, "unused nonterminal N"),
            ("S -> N VP ⏎ VP -> V ⏎ N -> otters", "V", 2, "no rules"),
            ("S -> N VP ⏎ VP -> V ⏎ N -> Ann | Bob", "V", 2, "no rules"),
            ("S -> N VP ⏎ VP -> V ⏎ N -> 猫", "V", 2, "no rules"),
            ("S -> N VP ⏎ VP -> Verb | swim ⏎ N -> otters", "Verb", 2, "no rules"),
            ("NP -> Pron | Det N ⏎ Det -> the ⏎ N -> otters", "Pron", 1, "no rules"),
            ("NP -> Nominal | Det N ⏎ Det -> the ⏎ N -> otters", "Nominal", 1, "no rules"),
            ("S -> N PP 1 ⏎ N -> otters 1", "PP", 1, "no rules"),
            ("S -> N + N ⏎ N -> otters", "+", 1, "next to a nonterminal"),
            ("S -> NP np ⏎ NP -> N ⏎ N -> otters", "np", 1, "next to a nonterminal"),
            ("S -> N N 1 ⏎ N -> otters | herons", "1", 1, "could be a weight"),
            ("N -> otters 3 | herons", "3", 1, "could be a weight"),
            ("S -> a S | λ", "λ", 1, "ε"),
        ):
            with self.subTest(text):
                warning = self.get_warnings(text)
                self.assertIn(
                    f"rules.txt:{line}: unquoted symbol {word} is read as a terminal", warning
                )
                self.assertRegex(warning, SYMBOL_LOCATION_PATTERN.format(re.escape(word)))
                self.assertIn(reason, warning)
                quoted = quote_terminal(text, word)
                self.assertRegex(warning, LOCATION_PATTERN)
                self.assertNotRegex(self.get_warnings(quoted), LOCATION_PATTERN)
                self.assertEqual(self.get_probabilities(quoted), self.get_probabilities(text))

    def test_nonterminal_among_lexical_rules_warns_until_quoted(self):
        text = f"S -> NNP CD ⏎ CD -> one ⏎ NNP -> {SMALL_LEXICON} ⏎ NNP -> S ⏎ NNP -> CD"
        warning = self.get_warnings(text)
        self.assertIn("rules.txt:4: S is read as a nonterminal", warning)
        self.assertIn("quote it: 'S' (also CD on line 5)", warning)
        self.assertIn("NNP -> S", self.get_probabilities(text))
        quoted = text.replace("NNP -> S", "NNP -> 'S'").replace("NNP -> CD", "NNP -> 'CD'")
        self.assertEqual(self.get_warnings(quoted), UNIFORM_WARNING)
        self.assertIn("NNP -> 'S'", self.get_probabilities(quoted))
        self.assertIn(
            "rules.txt:2: TO is read as a nonterminal", self.get_warnings("TO -> to ⏎ TO -> TO")
        )

    def test_nonterminal_beside_one_lexical_rule_warns_only_in_large_lexicon(self):
        rules = "S -> NN SYM ⏎ SYM -> % ⏎ SYM -> NN ⏎ NN -> "
        self.assertIn(
            "rules.txt:3: NN is read as a nonterminal", self.get_warnings(rules + LARGE_LEXICON)
        )
        self.assertEqual(self.get_warnings(rules + SMALL_LEXICON), UNIFORM_WARNING)

    def test_quotes_that_may_be_apostrophes_warn_only_in_large_lexicon(self):
        small_grammar = "S N POS 1 ⏎ POS 's 1 ⏎ N rock 0.5 ⏎ N 'n' 0.5"
        self.assertEqual(set(load_grammar(small_grammar).words), {"'s", "rock", "n"})
        self.assertEqual(self.get_warnings(small_grammar), "")
        self.assertEqual(self.get_warnings(f"N -> 'n' | {SMALL_LEXICON}"), UNIFORM_WARNING)
        text = small_grammar + "".join(f" ⏎ N name{index} 0" for index in range(200))
        self.assertEqual(
            self.get_warnings(text),
            """rules.txt:4: 'n' is read without its quotes; write "'n'" to keep them\n""",
        )
        double_quoted = text.replace("'n'", '''"'n'"''')
        self.assertEqual(
            (self.get_warnings(double_quoted), "'n'" in load_grammar(double_quoted).words),
            ("", True),
        )
        self.assertIn(
            'rules.txt:1: "oclock" is read without its quotes',
            self.get_warnings(f'N -> "oclock" | {LARGE_LEXICON}'),
        )

    def test_undefined_tag_beside_one_quoted_terminal_warns(self):
        for word in ("'Ann'", "'USA'", "'+'", "'New York'"):
            text = f"S -> NP VP [1.0] ⏎ NP -> {word} [1.0] ⏎ VP -> V [1.0]"
            warning = self.get_warnings(text, "--sample", 1)
            self.assertRegex(warning, r"^rules.txt:3: unquoted symbol V .* no rules; .*\n\Z")
            self.assertEqual(self.get_warnings(quote_terminal(text, "V")), "")
        tags = " | ".join(f"NN{index}" for index in range(200))
        self.assertEqual(self.get_warnings(f"S -> NP VBZ '#' ⏎ NP -> {tags}"), UNIFORM_WARNING)

    def test_suspicious_terminal_is_reported_once_per_line(self):
        warning = self.get_warnings("S -> N PP | N PP PP ⏎ N -> otters | VP ⏎ VP -> V N | V N N")
        self.assertRegex(warning, r"rules.txt:1: unquoted symbol PP .* \(also V on line 3\)\n")
        self.assertIn("(also PP on line 2)", self.get_warnings("S -> N PP ⏎ N -> otters | N PP"))

    def test_ambiguous_rule_syntax_warns(self):
        for text, expected_warning in {
            "S Det N ⏎ Det the ⏎ N otter heron": "rules.txt:3: unquoted symbol otter is read as a "
            "terminal, but is one of several in the single rule N -> 'otter' 'heron'",
            "S -> a S |": "rules.txt:1: S has an empty rule",
            "1 S N # N ⏎ 1 N otters": "rules.txt:1: # N is read as a comment; write \\#",
            "S N V 1 ⏎ otters N 1 ⏎ swim V 1": "unreachable from S: otters, swim",
        }.items():
            self.assertIn(expected_warning, self.get_warnings(text))

    def test_alphabetic_self_loop_as_only_rule_is_terminal_with_warning_until_quoted(self):
        text = "S -> A swim ⏎ A -> A"
        self.assertEqual(self.get_probabilities(text), {"S -> A 'swim'": 1, "A -> 'A'": 1})
        self.assertRegex(self.get_warnings(text), SYMBOL_LOCATION_PATTERN.format("A"))
        self.assertEqual(self.get_warnings("S -> A swim ⏎ A -> 'A'"), UNIFORM_WARNING)
        self.assertEqual(self.get_warnings("S -> swim . ⏎ . -> ."), UNIFORM_WARNING)

    def test_second_start_candidate_warns_until_start_is_given(self):
        text = "S -> N V .5 | V .5 ⏎ ROOT_S -> N V 1 ⏎ N -> otters 1 ⏎ V -> swim 1"
        self.assertIn("is S; if ROOT_S on line 2 is intended, set --start", self.get_warnings(text))
        self.assertEqual(self.get_warnings(text, "--start", "ROOT_S"), "")
        options = *self.write_grammar(text), "--start", "ROOT_S", "--parse", "otters swim"
        self.assertEqual(self.get_probability(*options), 1)

    def test_second_start_candidate_is_named_once_in_any_rule_order(self):
        rules = ["N -> otters 1", "S -> N N 1", "ROOT_S -> N 1"]
        warning = self.get_warnings(" ⏎ ".join(rules))
        self.assertIn("is S, not the first rule's N; if ROOT_S on line 3 is intended, set", warning)
        self.assertEqual(self.get_warnings(" ⏎ ".join(reversed(rules))).count("ROOT_S"), 1)

    def test_start_option_suppresses_unused_nonterminal_warning(self):
        text = "S -> N swim 1 ⏎ N -> otters .5 | query .5 ⏎ Query -> do S 1"
        self.assertIn("unused nonterminal Query", self.get_warnings(text))
        self.assertEqual(self.get_warnings(text, "--start", "Query"), "")


class ValidGrammarTests(PcfgTestCase):
    def test_valid_unweighted_grammar_has_only_uniform_warning(self):
        for text in (
            "S -> N swim ⏎ N -> otters",
            "S -> N V ⏎ N -> Sam ⏎ V -> Stop",
            "S -> Name swims ⏎ Name -> Kim | Sandy",
            "S -> a S b | a b",
            "S -> α S β | α β",
            "S -> a A ⏎ A -> a b",
            "S -> Det otter ⏎ Det -> a cute | the ⏎ A -> young",
            "S -> NP VP ⏎ NP -> DT NN ⏎ VP -> VBZ | VBZ NP",
            "S -> N N ⏎ N -> otters ⏎ WHO -> who",
            "S -> NP 's NP ⏎ NP -> New York",
            "S -> ( S ) | S S | ( )",
            "S -> ( S ) | ( )",
            "ROOT -> oh no !",
            "Stmt -> skip ;",
            "Name -> Marks & Spencer",
            "S -> a S | A | C ⏎ A -> a ⏎ B -> a a ⏎ C -> a C b",
            "S -> N V ⏎ N -> otters | herons | 'USA' ⏎ V -> swim",
            "NP -> I | otters | Name ⏎ Name -> Ann",
            f"NP -> {SMALL_LEXICON} | Ann | Name | NP and NP ⏎ Name -> Bob",
        ):
            for start_option in ([], ["--start", text.split("⏎")[-1].split()[0]]):
                with self.subTest(text):
                    self.assertEqual(self.get_warnings(text, *start_option), UNIFORM_WARNING)

    def test_punctuation_in_weighted_rule_gives_no_warning(self):
        for text in (
            "S -> N swim 1 ⏎ N -> otters 1",
            "CD -> 1, 0.5 | a,b 0.5",
            "JJ -> up-to-date 1 ⏎ TO -> to 1",
            "0.5 S a S b ⏎ 0.5 S a b",
            "Stmt -> skip ; [0.5] | print E ; [0.5] ⏎ E -> x [1]",
            "Stmt -> skip ; 0.5 | stop 0.25 | go 0.25",
        ):
            with self.subTest(text):
                self.assertEqual(self.get_warnings(text), "")


class QuotedTerminalTests(PcfgTestCase):
    def test_quoted_symbol_is_terminal_in_every_layout(self):
        for template in ("N -> {}", "1 N {}", "N {} 1"):
            for rhs in ("'otters' '/' 'a b'", "otters '/' 'a b'", "otters ‘/’ “a b”"):
                self.assertEqual(
                    self.get_probabilities(template.format(rhs)), {"N -> 'otters' '/' 'a b'": 1}
                )

    def test_undefined_symbol_among_mostly_quoted_terminals_is_rejected(self):
        for text, symbol, line in (
            ("S -> NP VP ⏎ NP -> 'otters' | Det N ⏎ VP -> V NP", "Det", 2),
            ("s -> np vp ⏎ np -> 'otters' | det n ⏎ vp -> v np", "det", 2),
            ("S -> N VP ⏎ VP -> V ⏎ N -> 'otters'", "V", 2),
            ("1 N 'otters' ⏎ 1 N 'coots' ⏎ 1 N herons", "herons", 3),
        ):
            with self.subTest(text):
                self.assert_fails(
                    self.write_grammar(text),
                    f"rules.txt:{line}: undefined nonterminal {symbol}",
                    "quote every terminal",
                )
        self.assertIn("herons", load_grammar("1 N 'otters' ⏎ 1 N 'coots' ⏎ 1 N 'herons'").words)
        self.assert_fails(self.write_grammar("N -> 'otters' | 'herons"), "unmatched ' in 'herons")

    def test_undefined_symbol_in_short_file_loads_with_quotes_or_as_given(self):
        text = "S -> NP 'swims' ⏎ NP -> New York | Los Angeles"
        substrings = (
            "rules.txt:2: undefined nonterminal New",
            "quote every terminal, as in 'New'",
            "--as-given",
        )
        self.assert_fails(self.write_grammar(text), *substrings)
        # Only 1 of 5 terminals is quoted, so the error must not claim a majority.
        self.assertEndsWith(
            run_script(pcfg, *self.write_grammar(text)).stderr,
            "rules.txt:2: undefined nonterminal New; if it is a terminal, quote every terminal, "
            "as in 'New'; if its rules are omitted, use --as-given\n",
        )
        quoted = "S -> NP 'swims' ⏎ NP -> 'New' 'York' | 'Los' 'Angeles'"
        self.assertEqual(self.get_probabilities(quoted)["NP -> 'New' 'York'"], 0.5)
        self.assertEqual(self.get_probabilities(text, as_given=True)["NP -> New York"], 0.5)

    def test_some_quoted_terminals_leave_unquoted_terminals_valid(self):
        for text in (
            "N -> Ann | Bob | 'n'",
            "N -> otters | 'USA' | 'UK'",
            "D -> 4 | 7 | '#'",
            "%start N ⏎ N -> a | b | 'n' | 's",
        ):
            with self.subTest(text):
                self.assertEqual(len(load_grammar(text).words), text.count("|") + 1)

    def test_quotes_enclose_bars_and_outer_spaces_only_if_terminals_are_quoted(self):
        self.assertEqual(set(load_grammar("X -> 's | ' | n't").words), {"'s", "'", "n't"})
        self.assertEqual(
            set(load_grammar("X -> 'a' | 'b' | 's | ' | ', '").words), {"a", "b", "s | ", ", "}
        )

    def test_saved_grammar_with_undefined_nonterminals_loads_as_given(self):
        saved = "%start S ⏎ S -> 'a' [0.5] ⏎ S -> det noun [0.5]"
        self.assertIn("S -> det noun", self.get_probabilities(saved, as_given=True))
