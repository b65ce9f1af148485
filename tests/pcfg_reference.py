"""Naive reference implementations and random inputs for the tests of pcfg.py."""

from itertools import combinations, product
from math import inf, prod

import pcfg
from pcfg import Rule, Word

NONTERMINALS = "SAB"
TERMINALS = [Word("a"), Word("b")]
TRANSFORM_OPTIONS = "--strip-tags", "--unknown", "--parent", "--binarize"
TRANSFORM_COMBINATIONS = [
    subset for size in range(5) for subset in combinations(TRANSFORM_OPTIONS, size)
]


def generate_random_grammar(rng, *, allow_unary_cycles):
    """Return a PCFG over NONTERMINALS and TERMINALS, with right-hand sides of 1 to 4 symbols."""
    weights = {}
    for index, lhs in enumerate(NONTERMINALS):
        weights[Rule(lhs, (rng.choice(TERMINALS),))] = 4
        back_edges = [(nonterminal,) for nonterminal in NONTERMINALS[: index + 1]]
        for _ in range(3):
            rhs = tuple(rng.choices([*NONTERMINALS, *TERMINALS], k=rng.choice([1, 2, 2, 3, 4])))
            if allow_unary_cycles or rhs not in back_edges:
                weights[Rule(lhs, rhs)] = rng.randint(1, 3)
    return pcfg.Grammar("S", weights)


def enumerate_derivations(grammar, symbols, words, max_steps=inf):
    """Return every leftmost derivation of `words` from `symbols` with at most `max_steps` rules."""
    if not symbols or len(symbols) > len(words):
        return [] if symbols or words else [[]]
    first, rest = symbols[0], symbols[1:]
    if isinstance(first, Word):
        if first.text != words[0]:
            return []
        return enumerate_derivations(grammar, rest, words[1:], max_steps)
    if max_steps == 0:
        return []
    return [
        [rule, *tail]
        for rule in grammar.rules[first]
        for tail in enumerate_derivations(grammar, rule.rhs + rest, words, max_steps - 1)
    ]


def compute_inside_by_iteration(grammar, words):
    """Return the inside probability of S over `words`, by fixed-point iteration on each span."""
    inside = {}

    def compute_sequence_inside(symbols, span):
        if not symbols or not span:
            return float(not symbols and not span)
        first, rest = symbols[0], symbols[1:]
        if isinstance(first, Word):
            return compute_sequence_inside(rest, span[1:]) if first.text == span[0] else 0
        return sum(
            inside.get((first, span[:split]), 0) * compute_sequence_inside(rest, span[split:])
            for split in range(1, len(span) + 1)
        )

    spans = {words[start:end] for end in range(len(words) + 1) for start in range(end)}
    for span, _, lhs in product(sorted(spans, key=len), range(40), NONTERMINALS):
        inside[lhs, span] = sum(
            grammar.probability[rule] * compute_sequence_inside(rule.rhs, span)
            for rule in grammar.rules[lhs]
        )
    return inside["S", words]


def compute_sorted_probabilities(grammar, derivations):
    """Return the probabilities of `derivations` in descending order."""
    products = (prod(map(grammar.probability.get, derivation)) for derivation in derivations)
    return sorted(products, reverse=True)


def generate_random_tree(rng, depth=0):
    """Return a bracketed tree with function tags, rare words and words without a preterminal."""
    if depth == 3 or (depth and rng.random() < 0.4):
        word = f"w{rng.randrange(200)}" if rng.random() < 0.1 else rng.choice(["a", "b", "Cc"])
        return f"({rng.choice(['N', 'V', 'NP', '-X-'])} {word})"
    label = rng.choice(["NP", "NP-SBJ", "VP", "S"]) if depth else "S"
    children = [generate_random_tree(rng, depth + 1) for _ in range(rng.choice([1, 2, 2, 3, 4]))]
    if rng.random() < 0.2:
        children.insert(0, "to")
    return f"({label} {' '.join(children)})"


def get_tree_words(tree):
    """Return the yield of the bracketed `tree`, separated by spaces."""
    return " ".join(token.rstrip(")") for token in tree.split() if token[0] != "(")
