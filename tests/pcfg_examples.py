"""Inputs that several test modules of pcfg.py share."""

from tests.support import ROOT

# Command-line arguments.
ASTRONOMERS_GRAMMAR = "--grammar", ROOT / "corpora/astronomers.pcfg"
HELD_OUT = "--evaluate", ROOT / "corpora/heldout.mrg"

# Sentences with a PP attachment ambiguity, for the astronomers and the default grammar.
STARS_SENTENCE = "astronomers saw stars with ears"
PIZZA_SENTENCE = "I eat pizza with anchovies"

# Trees.
CHART_LEGEND = "CKY chart: Viterbi probability (inside probability, if different)"
UNIFORM_WARNING = (
    "rules.txt: no probabilities are given, so the rules of each nonterminal are uniform\n"
)
CAT = "(S (NP (Det the) (N cat)) (VP (Vi slept)))"
TERNARY_TREE = "(S (NP (Det the) (Adj hungry) (N dog)) (VP (Aux has) (Vi barked) (Adv loudly)))"
TRAINING = """
(ROOT (S (NP (N we)) (VP (V see) (NP (NP (N cats)) (PP (P with) (NP (N hats)))))))
(ROOT (S (NP (N cats)) (VP (V see) (NP (N hats)) (. .))))
"""

# Characters that are syntax in LaTeX, forest or XML.
SPECIAL_CHARACTERS = ["%", "&", "_", "$", "#", "\\", "{", "[", ",", "=", "<", '"']

# The grammar that the tests of the grammar reader write in each notation.
OTTERS_PROBABILITIES = {
    "S -> N V": 1,
    "N -> 'otters'": 0.75,
    "N -> 'herons'": 0.25,
    "V -> 'swim'": 1,
}
