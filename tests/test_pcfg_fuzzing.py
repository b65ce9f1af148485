"""pcfg.py: mutated treebanks and grammars load or raise InputError, never another exception."""

import random
import unittest

import pcfg
from tests.support import ROOT

MUTATION_INSERTIONS = ["", *"()[]'\"|\\#%$>- \n\t\0\xa009e’"]


class FuzzingTests(unittest.TestCase):
    def assert_mutants_load_or_fail(self, text, read_grammar):
        """Assert that each mutant of `text` raises InputError or survives a save and reload."""
        rng = random.Random(1)
        rejected_count = 0
        for _ in range(500):
            characters = list(text)
            for _ in range(rng.randint(1, 3)):
                index = rng.randrange(len(characters))
                characters[index : index + rng.randint(0, 2)] = rng.choice(MUTATION_INSERTIONS)
            try:
                grammar = read_grammar("".join(characters))
            except pcfg.InputError as error:
                self.assertNotIn("\n", str(error))
                rejected_count += 1
                continue
            pcfg.format_grammar(grammar, 1, None, 80)
            reloaded = pcfg.grammar_from_text(pcfg.format_grammar_file(grammar))
            self.assertEqual(reloaded.probability, grammar.probability)
        self.assertTrue(0 < rejected_count < 500)

    def test_mutated_treebank_loads_or_raises_input_error(self):
        text = "Title\n( (S (NP-SBJ (-NONE- *))\n  (VP go (N a))) (ID 1))\n[S [NP I] [VP eat]]\n"
        self.assert_mutants_load_or_fail(
            text, lambda text: pcfg.estimate(pcfg.parse_treebank_text(text, strip_tags=True))
        )

    def test_mutated_grammar_loads_or_raises_input_error(self):
        astronomers = (ROOT / "corpora/astronomers.pcfg").read_text(encoding="utf-8")
        for text in (
            astronomers,
            '%start S\nS -> $"a\\"\'" | S \\#\n\\# -> ',
            "1\tS\tS a\n2\tS\tb # c",
        ):
            self.assert_mutants_load_or_fail(text, pcfg.grammar_from_text)
