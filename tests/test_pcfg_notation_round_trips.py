"""pcfg.py: an unquoted Penn-style grammar loads, directly or after the suggested edits."""

import random
import re
from collections import defaultdict
from unittest import mock

import pcfg
from pcfg import Rule, Word
from tests.support import PcfgTestCase

# One rule in each notation that students' programs print.
RULE_TEMPLATES = (
    "{lhs} -> {rhs} [{probability}]",
    "{lhs} → {rhs} {probability}",
    "{lhs} -> {rhs} ({probability})",
    "{lhs} -> {rhs} ; {probability}",
    "{lhs} ::= {rhs} : {probability}",
    "{lhs} -> {rhs} # {probability}",
    "P({lhs} -> {rhs}) = {probability}",
    "{lhs}\t{rhs}\t{probability}",
    "{probability} {lhs} -> {rhs}",
    "[{probability}] {lhs} -> {rhs}",
    "{count} {lhs} {rhs}",
    "{lhs} -> {rhs}",
    "{lhs} {rhs}",
)
# Notations with one line for all the alternatives of a nonterminal.
ALTERNATIVE_TEMPLATES = "| {rhs} [{probability}]", "| {rhs} {probability}", "| {rhs}"
# Terminals that are also grammar syntax or nonterminals.
AMBIGUOUS_TERMINALS = [
    "[...]", "#", "''", "'s", "'n'", "1,", "[", "]", "CD", "S", "|", "'", "0.5", "...", "1/2",
]  # fmt: skip
PUNCTUATION_LEXICON = {
    "#": ["#"],
    "''": ["''", "'"],
    ",": [","],
    ":": [";", ":", "--"],
    "$": ["$"],
    "POS": ["'s", "'"],
    "-LRB-": ["-LRB-", "["],
    "PRP$": ["its"],
    ".": [".", "?"],
}


def generate_penn_grammar(rng):
    """Return a grammar with Penn tags, 210 ordinary terminals and up to 4 ambiguous ones."""
    open_tags = ["NN", "NNP", "CD"]
    lexicon = {tag: [f"{tag.lower()}{index}" for index in range(70)] for tag in open_tags}
    for word in rng.sample(AMBIGUOUS_TERMINALS, rng.randint(0, 4)):
        lexicon[rng.choice(open_tags)].append(word)
    lexicon.update(rng.sample(sorted(PUNCTUATION_LEXICON.items()), rng.randint(1, 5)))
    rules = [Rule("ROOT", ("S",)), Rule("S", ("NP", "ADVP|PRT")), Rule("ADVP|PRT", ("NP",))]
    for tag, words in lexicon.items():
        rules += [Rule(tag, (Word(word),)) for word in words]
        rules.append(Rule("NP", tuple(rng.sample([tag, "NN", "NP"], 3))))
    return pcfg.Grammar("ROOT", {rule: rng.randint(1, 9) for rule in rules})


def format_grammar(grammar, template, replacements):
    """Return the rules on each line, and the text of `grammar` in the notation of `template`.

    `replacements` maps (rule, symbol) to the text that is written for that symbol.
    """
    has_alternatives = template in ALTERNATIVE_TEMPLATES
    rules_by_line = defaultdict(list)
    for index, rule in enumerate(grammar.probability):
        rules_by_line[rule.lhs if has_alternatives else index].append(rule)
    fragments = []
    for rules in rules_by_line.values():
        for rule in rules:
            lhs = replacements.get((rule, rule.lhs), rule.lhs)
            rhs = [
                replacements.get((rule, symbol), pcfg.get_symbol_text(symbol))
                for symbol in rule.rhs
            ]
            weights = {"probability": grammar.probability[rule], "count": grammar.weights[rule]}
            text = template.format(lhs=lhs, rhs=" ".join(rhs), **weights)
            if has_alternatives and rule is rules[0]:
                text = f"{lhs} ->{text.removeprefix('|')}"
            fragments.append(text + ("\n" if rule is rules[-1] else " "))
    return list(rules_by_line.values()), "".join(fragments)


def is_same_grammar(actual, expected, template):
    """Return whether the start and rules match, and the probabilities if `template` has weights."""
    if actual.probability.keys() != expected.probability.keys() or actual.start != expected.start:
        return False
    is_weighted = "{probability}" in template or "{count}" in template
    return not is_weighted or all(
        abs(probability - actual.probability[rule]) < 1e-12
        for rule, probability in expected.probability.items()
    )


def extract_suggested_replacements(message, rules_by_line):
    """Return the edits that `message` suggests, for the symbols and line numbers that it names."""
    named_symbols = {text for token in message.split() for text in (token, token[:-1], token[1:-1])}
    line_numbers = map(int, re.findall(r"(?:text:|on line )(\d+)", message))
    named_rules = [rule for number in line_numbers for rule in rules_by_line[number - 1]]
    replacements = {}
    for rule in named_rules:
        for symbol in rule.rhs:
            if isinstance(symbol, Word) and symbol.text in named_symbols and "quote" in message:
                replacements[rule, symbol] = str(symbol)
    if "\\# for each #" in message and any("#" in str(rule) for rule in named_rules):
        for rule in (rule for rules in rules_by_line for rule in rules):
            for symbol in (rule.lhs, *rule.rhs):
                if "#" in (text := pcfg.get_symbol_text(symbol)):
                    replacements[rule, symbol] = text.replace("#", "\\#")
    return replacements


def assert_suggestions_converge(grammar, template):
    """Assert that applying each diagnostic's edits ends in `grammar`; return the diagnostics."""
    replacements = {}
    messages = []
    while True:
        rules_by_line, text = format_grammar(grammar, template, replacements)
        reporter = mock.Mock()
        try:
            if is_same_grammar(pcfg.grammar_from_text(text, reporter=reporter), grammar, template):
                return messages
            messages.append(
                " ".join(pcfg.format_message(call.args[0]) for call in reporter.warn.call_args_list)
            )
        except pcfg.InputError as error:
            messages.append(str(error))
        previous = dict(replacements)
        for key, replacement in extract_suggested_replacements(messages[-1], rules_by_line).items():
            # A backslash escape may be replaced by quotes; quotes are final.
            if key not in replacements or "\\" in replacements[key]:
                replacements[key] = replacement
        assert replacements != previous, f"{messages[-1]!r} suggests no new edit for\n{text[:999]}"


class NotationRoundTripTests(PcfgTestCase):
    def test_printed_grammar_loads_unchanged_directly_or_after_suggested_edits(self):
        rng = random.Random(1)
        direct_count = edited_count = 0
        for _ in range(16):
            grammar = generate_penn_grammar(rng)
            for template in RULE_TEMPLATES + ALTERNATIVE_TEMPLATES:
                with self.subTest(template):
                    messages = assert_suggestions_converge(grammar, template)
                    direct_count += not messages
                    edited_count += bool(messages)
        self.assertGreater(min(direct_count, edited_count), 25)
