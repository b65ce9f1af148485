#!/usr/bin/env python3
"""Probabilistic context-free grammars (PCFGs): estimation, sampling and parsing.

A rule's probability is its maximum likelihood estimate (MLE) from a treebank.
Sampling rewrites the leftmost nonterminal by a random rule until only
terminals (words) are left. The CKY algorithm finds the most probable (Viterbi)
parses of a sentence and its inside probability. PARSEVAL scores the parses.

examples:
  python3 pcfg.py                           the grammar of the treebank
  python3 pcfg.py --rule "NP -> Det N"      one probability, step by step
  python3 pcfg.py --parent --rule "NP^S"    the rules for subjects only
  python3 pcfg.py --sample 5 --seed 1       five sentences
  python3 pcfg.py --sample 1 --trace --trees
  python3 pcfg.py --parse "I eat pizza with anchovies"
  python3 pcfg.py --score "(S (NP (Det the) (N cat)) (VP (Vi slept)))"
  python3 pcfg.py --grammar handout.txt --parse "otters swim" --trace
  python3 pcfg.py --evaluate gold.mrg --trace
  python3 pcfg.py --evaluate gold.mrg --against my-parses.mrg

Not implemented: smoothing, lexicalisation and inside-outside training.

sections of this file:
  The lesson    rules, maximum likelihood estimation, sampling; complete in itself
  Diagnostics   messages, and the Reporter interface
  Trees         the nodes and the yield of a derivation
  Parsing       unary closure, the rule automaton, the CKY chart, k-best parses
  Consistency   the probability that a derivation terminates
  Transforms    function tags, rare words, parent annotation, binarisation
  Evaluation    PARSEVAL, and aligning candidate parses with gold trees
  Reading       files, sentences, treebanks, parser output, grammars, queries
  Formatting    values in, strings out: text, JSON, CSV, SVG, LaTeX
  Command line  options, standard streams, workers, one function per command
"""

import argparse
import errno
import gc
import io
import os
import re
import shutil
import stat
import string
import sys
import textwrap
import time
import unicodedata
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager, suppress
from enum import Enum, IntEnum, StrEnum, auto
from functools import cache, cached_property, lru_cache, partial
from heapq import heappop, heappush
from itertools import accumulate, batched, chain, count, cycle, islice, pairwise, zip_longest
from math import ceil, exp, fsum, inf, isclose, isfinite, log, log10
from operator import itemgetter
from random import Random
from string.templatelib import Template, convert
from typing import Any, BinaryIO, NamedTuple, NoReturn, TextIO, cast
lazy import csv
lazy import html
lazy import json
lazy import multiprocessing
lazy import signal
lazy import threading
lazy from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
lazy from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal, localcontext
lazy from difflib import get_close_matches
lazy from fractions import Fraction
lazy from glob import glob
lazy from pathlib import PurePath

__version__ = "6.0.0"

MAX_STEPS = 10_000  # default limit on the rule applications in a sampled derivation
MAX_REJECTIONS = 1_000  # consecutive derivations over that limit, before sampling fails
SUM_TOLERANCE = 0.01 + 1e-9  # rounded probabilities sum to 1 within this


# ---- The lesson: maximum likelihood estimation and sampling --------------------------


class Word(NamedTuple):
    """A terminal. A nonterminal is a plain string, so the two differ even in the tree (. .)."""

    text: str

    def __str__(self) -> str:
        for quote in "'\"":
            if quote not in self.text:
                return quote + self.text + quote
        return "$" + json.dumps(self.text, ensure_ascii=False)


type Symbol = str | Word


class Rule(NamedTuple):
    """A production lhs -> rhs, which rewrites a nonterminal as a sequence of symbols."""

    lhs: str
    rhs: tuple[Symbol, ...]

    def __str__(self) -> str:
        return " ".join([self.lhs, "->", *map(str, self.rhs)])

    @property
    def nonterminals(self) -> list[str]:
        """The nonterminals on the right-hand side."""
        return [symbol for symbol in self.rhs if isinstance(symbol, str)]


# A tree is stored as its leftmost derivation: the rules that it uses, in preorder.
type Derivation = list[Rule]


class TreebankEntry(NamedTuple):
    """A tree of a treebank, with its location."""

    derivation: Derivation
    file: str
    line: int


class InputError(ValueError):
    """An invalid argument or input file. The message names the cause."""


def estimate_probability(rule_count: float, lhs_count: float) -> float:
    """Return the maximum likelihood estimate (MLE) of a rule's probability.

                       count(A -> beta)
        P(A -> beta) = ----------------
                           count(A)

    >>> round(estimate_probability(rule_count=4, lhs_count=34), 3)  # VP -> VP PP
    0.118
    """
    return rule_count / lhs_count


def sum_weights_by_lhs(weights: Mapping[Rule, float]) -> dict[str, float]:
    """Return count(A) for each nonterminal A: the sum of the `weights` of its rules."""
    weights_by_lhs = defaultdict(list)
    for rule, weight in weights.items():
        weights_by_lhs[rule.lhs].append(weight)
    return {lhs: fsum(rule_weights) for lhs, rule_weights in weights_by_lhs.items()}


class GrammarMetadata(NamedTuple):
    """How a grammar was made. The defaults describe the plain estimate from a treebank."""

    is_estimated: bool = True  # its weights are rule counts, not numbers from a grammar file
    unscaled_nonterminals: Collection[str] = ()  # their weights are already probabilities
    transforms: frozenset[Transform] = frozenset()
    artificial_rules: Mapping[str, Rule] = frozendict()  # added by binarisation, by their lhs


DEFAULT_METADATA = GrammarMetadata()


class Grammar:
    """A PCFG: a start symbol, and rules whose `weights` are normalised into probabilities.

    >>> cat, dog = Rule("N", (Word("cat"),)), Rule("N", (Word("dog"),))
    >>> Grammar("N", {cat: 1, dog: 3}).probability[dog]
    0.75
    """

    def __init__(
        self,
        start: str,
        weights: Mapping[Rule, float],
        metadata: GrammarMetadata = DEFAULT_METADATA,
    ):
        self.start = start
        self.weights = weights
        self.metadata = metadata
        self.totals = sum_weights_by_lhs(weights)
        if start not in self.totals:
            raise InputError(f"the start symbol {start} has no rules")
        # The rules of each nonterminal, most probable first.
        self.rules: dict[str, list[Rule]] = {lhs: [] for lhs in [start, *self.totals]}
        for rule in sorted(weights, key=weights.__getitem__, reverse=True):
            self.rules[rule.lhs].append(rule)
        self.probability: dict[Rule, float] = {}
        for lhs, rules in self.rules.items():
            for rule in rules:
                if lhs in metadata.unscaled_nonterminals:
                    self.probability[rule] = weights[rule]
                else:
                    self.probability[rule] = estimate_probability(weights[rule], self.totals[lhs])

    def __repr__(self) -> str:
        sizes = f"categories={len(self.rules)} rules={len(self.weights)} words={len(self.words)}"
        return f"<Grammar start={self.start!r} {sizes}>"

    @cached_property
    def words(self) -> dict[str, float]:
        """The terminals, each with its frequency: the total weight of its occurrences."""
        frequencies: dict[str, float] = {}
        for rule, weight in self.weights.items():
            for symbol in rule.rhs:
                if isinstance(symbol, Word):
                    frequencies[symbol.text] = frequencies.get(symbol.text, 0) + weight
        return frequencies

    def is_proper(self) -> bool:
        """Return whether every nonterminal has rules, and their probabilities sum to about 1."""
        nonterminals = {*rule.nonterminals for rule in self.weights}
        sums = sum_weights_by_lhs(self.probability).values()
        return nonterminals <= self.rules.keys() and all(abs(p - 1) <= SUM_TOLERANCE for p in sums)


def estimate(treebank: Sequence[TreebankEntry], start: str | None = None) -> Grammar:
    """Return the maximum likelihood PCFG of `treebank`, by counting the rules in every tree.

    The default `start` symbol is the root of the first tree.

    >>> cat, dog = Rule("N", (Word("cat"),)), Rule("N", (Word("dog"),))
    >>> treebank = [TreebankEntry([rule], "trees.mrg", 1) for rule in (cat, dog, cat, cat)]
    >>> estimate(treebank).probability[cat]
    0.75
    """
    if not treebank or not isinstance(treebank[0], TreebankEntry):
        raise InputError("treebank must be a non-empty list of trees from read_treebank")
    counts = Counter(chain.from_iterable(entry.derivation for entry in treebank))
    return Grammar(treebank[0].derivation[0].lhs if start is None else start, counts)


class Sampler:
    """Samples leftmost derivations: rewrite the leftmost nonterminal by a random rule, and repeat.

    A derivation longer than `max_steps` is rejected and resampled. So if some derivations never
    terminate, the samples follow the distribution conditioned on termination.
    """

    def __init__(self, grammar: Grammar, seed: int | None = None, max_steps: int = MAX_STEPS):
        if not grammar.is_proper():
            raise InputError("cannot sample: the probabilities of each nonterminal must sum to 1")
        self.start = grammar.start
        self.rules = grammar.rules
        self.random = Random(seed).random
        self.max_steps = max_steps
        self.rejected_count = 0
        # Inverse transform sampling: each rule has an interval of [0, 1) as long as its
        # probability, and a uniform random number selects one.
        self.cumulative_probabilities: dict[str, list[float]] = {}
        for lhs, rules in self.rules.items():
            weights = [grammar.weights[rule] for rule in rules]
            probabilities = [estimate_probability(w, grammar.totals[lhs]) for w in weights]
            interval_ends = list(accumulate(p for p in probabilities if p > 0))
            self.cumulative_probabilities[lhs] = interval_ends[:-1]  # the last one ends at 1

    def sample_derivation(self) -> tuple[Derivation, list[str]]:
        """Return a random derivation and its yield, the words that it produces."""
        for _ in range(MAX_REJECTIONS):
            derivation: Derivation = []
            words: list[str] = []
            stack: list[Symbol] = [self.start]  # the rest of the sentential form, leftmost on top
            while stack:
                symbol = stack.pop()
                if isinstance(symbol, str):
                    if len(derivation) == self.max_steps:
                        break
                    index = bisect(self.cumulative_probabilities[symbol], self.random())
                    rule = self.rules[symbol][index]
                    derivation.append(rule)
                    stack += rule.rhs[::-1]
                else:
                    words.append(symbol.text)
            else:
                return derivation, words
            self.rejected_count += 1
        raise InputError(
            f"{MAX_REJECTIONS:,} consecutive derivations exceeded max_steps={self.max_steps}"
        )


def sample(grammar: Grammar, n: int, seed: int | None = None) -> list[str]:
    """Return `n` sentences sampled from `grammar`. The same `seed` gives the same sentences.

    >>> rules = [Rule("S", ("N", Word("bark"))), Rule("N", (Word("dogs"),))]
    >>> sample(Grammar("S", dict.fromkeys(rules, 1)), 2)
    ['dogs bark', 'dogs bark']
    """
    sampler = Sampler(grammar, seed)
    samples = (sampler.sample_derivation() for _ in range(n))
    return [" ".join(words) for _, words in samples]


# The lesson ends here. Nothing above calls the code below.

# ---- Diagnostics ---------------------------------------------------------------------

# A message that mentions a parameter is a t-string. A Python caller then reads the parameter's
# name, and the command line can substitute its option.
type Message = str | Template


class Parameter(Enum):
    """An argument or function that a message can suggest, as a Python caller writes it."""

    AS_GIVEN = "as_given=True"
    NORMALIZE = "normalize=True"
    START = "start="
    ENCODING = "encoding="
    PATHS = "a path"
    ANNOTATE_PARENTS = "Transform.ANNOTATE_PARENTS"
    REPLACE_RARE_WORDS = "Transform.REPLACE_RARE_WORDS"
    READ_GRAMMAR = "read_grammar"
    READ_TREEBANK = "read_treebank"


def format_message(message: Message, names: Mapping[Parameter, str] = frozendict()) -> str:
    """Return `message` as a string, with each parameter as in `names`, or else as in Python.

    >>> format_message(t"pass {Parameter.NORMALIZE} to scale {2 / 3:.2f}")
    'pass normalize=True to scale 0.67'
    """
    parts = []
    for part in [message] if isinstance(message, str) else message:
        if isinstance(part, str):
            parts.append(part)
        elif isinstance(part.value, Parameter):
            parts.append(names.get(part.value, part.value.value))
        elif isinstance(part.value, Template):
            parts.append(format_message(part.value, names))
        else:
            parts.append(format(convert(part.value, part.conversion), part.format_spec))
    return "".join(parts)


class ParameterError(InputError):
    """An InputError whose `message` can mention parameters."""

    def __init__(self, message: Message):
        super().__init__(format_message(message))
        self.message = message


class Reporter:
    """Receives warnings and progress. This base class discards them."""

    def warn(self, message: Message) -> None:
        """Report that part of the input was skipped, changed or ambiguous."""

    def report_progress(self, task: str, fraction_complete: float) -> None:
        """Report how much of a long `task` is complete."""


NULL_REPORTER = Reporter()


def format_location(file: str, line: int) -> str:
    """Return the location of a diagnostic."""
    return f"{file}:{line}"


def format_count(number: int, noun: str) -> str:
    """Return `number` with `noun` in the singular or plural: "1 tree", "1,200 trees"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_truncated_list(names: Collection[str], max_count: int, separator: str = ", ") -> str:
    """Return the first `max_count` of `names`, and the number of the others."""
    remainder = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return separator.join(islice(names, max_count)) + remainder


def format_suggestion(unknown: str, names: Iterable[str]) -> str:
    """Return a parenthesis with the `names` that are close to `unknown`, or "" if none is."""
    names_by_key = defaultdict(list)
    for name in set(names) - {unknown}:
        names_by_key[name.casefold()].append(name)
    keys = get_close_matches(unknown.casefold(), names_by_key, cutoff=0.65)
    matches = [*sorted(names_by_key[key]) for key in keys]
    return f" (did you mean {' or '.join(matches[:3])}?)" if matches else ""


# ---- Trees ---------------------------------------------------------------------------


class ScoredDerivation(NamedTuple):
    """A derivation with its probability. `words` is its yield, with the original of each <unk>."""

    derivation: Derivation
    words: list[str]
    log_probability: float


def compute_log_probability(grammar: Grammar, rules: Iterable[Rule]) -> float:
    """Return the log of the product of the probabilities of `rules`. Logs do not underflow."""
    probabilities = [grammar.probability.get(rule, 0.0) for rule in rules]
    return fsum(map(log, probabilities)) if all(probabilities) else -inf


def score_derivation(
    grammar: Grammar, derivation: Derivation, words: list[str]
) -> ScoredDerivation:
    """Return `derivation` with its `words` and its log probability under `grammar`."""
    return ScoredDerivation(derivation, words, compute_log_probability(grammar, derivation))


class TreeNode:
    """A nonterminal with its rule and children, or a leaf, whose rule is None."""

    def __init__(self, label: str, depth: int):
        self.label = label
        self.depth = depth
        self.rule: Rule | None = None
        self.children: list[TreeNode] = []
        self.start = 0  # it spans words[start:end]
        self.end = 0
        self.successor: TreeNode | None = None  # the next node in preorder after its subtree

    @property
    def is_phrase(self) -> bool:
        """Whether the node has a nonterminal child."""
        return bool(self.rule and self.rule.nonterminals)


def get_symbol_text(symbol: Symbol) -> str:
    """Return the name of a nonterminal, or the unquoted text of a terminal."""
    return symbol if isinstance(symbol, str) else symbol.text


def build_tree(derivation: Derivation, words: Iterable[str] = ()) -> list[TreeNode]:
    """Return the nodes of the tree of `derivation` in preorder. Any `words` replace its leaves."""
    rules = iter(derivation)
    replacements = iter(words)
    nodes = []
    position = 0
    root = derivation[0].lhs
    stack: list[tuple[Symbol, TreeNode]] = [(root, TreeNode(root, depth=0))]  # leftmost on top
    while stack:
        symbol, node = stack.pop()
        nodes.append(node)
        node.start = position
        if stack:
            _, node.successor = stack[-1]
        if isinstance(symbol, Word):
            node.label = next(replacements, node.label)
            position += len(node.label.split(" "))  # a terminal can be 'New York'
        else:
            node.rule = next(rules)
            rhs = node.rule.rhs
            node.children = [TreeNode(get_symbol_text(child), node.depth + 1) for child in rhs]
            stack += zip(rhs[::-1], node.children[::-1], strict=True)
    for node in nodes:
        node.end = node.successor.start if node.successor else position
    return nodes


def extract_rules(nodes: Iterable[TreeNode]) -> Derivation:
    """Return the derivation of the preorder `nodes`, from their current labels."""
    rules = []
    for node in nodes:
        if node.rule:
            rhs = [child.label if child.rule else Word(child.label) for child in node.children]
            rules.append(Rule(node.label, tuple(rhs)))
    return rules


def get_yield(derivation: Derivation) -> list[str]:
    """Return the terminals of `derivation`, from left to right.

    >>> get_yield([Rule("S", ("NP", Word("sleep"))), Rule("NP", (Word("cats"),))])
    ['cats', 'sleep']
    """
    return [node.label for node in build_tree(derivation) if not node.rule]


def replace_yield(tree: ScoredDerivation, words: Iterable[str]) -> ScoredDerivation:
    """Return `tree` with `words` as its yield. A leaf such as 'New York' takes several."""
    remaining = iter(words)
    leaves = [" ".join(islice(remaining, len(leaf.split(" ")))) for leaf in tree.words]
    return tree._replace(words=leaves)


# ---- Parsing: semirings and unary closure --------------------------------------------

MAX_WORDS = 150  # in a sentence
MAX_CYCLE_SUM = 1e9  # above this, 1 - P(cycle) has fewer than seven correct digits in a float

# The parser computes two scores for everything that it finds:
#
#     inside    the sum of the weights of all its derivations, in the number type W
#     viterbi   the log probability of its most probable derivation
#
# A weight function maps each log probability into W, and so selects what the inside pass
# computes: `exp` gives probabilities, and the three functions below give the alternatives.
type WeightFunction[W] = Callable[[float], W]
type WeightedEdge[Key, W] = tuple[Key, W, float]  # (destination, weight, log probability)
type Scores = list[Any]  # [inside: W, viterbi: float], as a list for fast updates
INSIDE = 0
VITERBI = 1


def to_decimal_weight(log_probability: float) -> Decimal:
    """Return the probability as a Decimal, which is slower than a float but cannot underflow."""
    return Decimal(log_probability).exp()


def to_count_weight(log_probability: float) -> Decimal:
    """Return 1, so that the inside pass counts parses. A Decimal can be huge or infinite."""
    return Decimal(1)


def to_zero_weight(log_probability: float) -> float:
    """Return 0, which turns the inside pass off when only the Viterbi parse is needed."""
    return 0  # an int, so that validate_float_range does not take it for an underflow


def find_generating_nonterminals(grammar: Grammar) -> set[str]:
    """Return the nonterminals of `grammar` that can derive a string of terminals."""
    unresolved = {rule: set(rule.nonterminals) for rule, p in grammar.probability.items() if p}
    rules_by_child = defaultdict(list)
    for rule, children in unresolved.items():
        for child in children:
            rules_by_child[child].append(rule)
    generating = set()
    agenda = {rule.lhs for rule, children in unresolved.items() if not children}
    while agenda:
        nonterminal = agenda.pop()
        generating.add(nonterminal)
        for rule in rules_by_child[nonterminal]:
            unresolved[rule].remove(nonterminal)
            if not unresolved[rule] and rule.lhs not in generating:
                agenda.add(rule.lhs)
    return generating


def find_generating_rules(grammar: Grammar) -> list[Rule]:
    """Return the rules of `grammar` that can occur in a finite tree of nonzero probability."""
    generating = find_generating_nonterminals(grammar)
    rules = [rule for rule, p in grammar.probability.items() if p]
    return [rule for rule in rules if generating.issuperset(rule.nonterminals)]


type LinearExpression[Key, W] = dict[Key, W]  # the coefficient of each variable
type LinearSystem[Key, W] = dict[Key, LinearExpression[Key, W]]  # variable = expression


def substitute_variable[Key, W: (float, Decimal)](
    variable: Key, value: LinearExpression[Key, W], expression: LinearExpression[Key, W]
) -> None:
    """Replace `variable` by `value` in `expression`."""
    factor = expression.pop(variable)
    for other, coefficient in value.items():
        expression[other] = expression.get(other, 0) + factor * coefficient


def isolate_variable[Key, W: (float, Decimal)](
    variable: Key, expression: LinearExpression[Key, W]
) -> LinearExpression[Key, W]:
    """Solve  x = a * x + rest  for x, where x is `variable` and the right side is `expression`.

    x = rest * (1 + a + a^2 + ...) = rest / (1 - a). The series is infinite if a >= 1.
    """
    ratio = expression.pop(variable, None)
    if not ratio:
        return expression
    series_sum = 1 / (1 - ratio) if ratio < 1 else type(ratio)("inf")
    return {other: coefficient * series_sum for other, coefficient in expression.items()}


def solve_linear_system[Key, W: (float, Decimal)](
    system: LinearSystem[Key, W],
) -> LinearSystem[Key, W]:
    """Solve `system` by Gaussian elimination. A variable with no equation is a constant.

    >>> solve_linear_system({"x": {"y": 0.5, "c": 0.5}, "y": {"x": 1.0}})["y"]  # x = y/2 + c/2
    {'c': 1.0}
    """
    unsolved = {variable: dict(expression) for variable, expression in system.items()}
    solved: LinearSystem[Key, W] = {}
    # Eliminating the shortest equations first keeps the others sparse.
    for variable in sorted(unsolved, key=lambda variable: len(unsolved[variable])):
        solved[variable] = isolate_variable(variable, unsolved.pop(variable))
        for expression in unsolved.values():
            if variable in expression:
                substitute_variable(variable, solved[variable], expression)
    for expression in reversed(solved.values()):  # back substitution
        for variable in [variable for variable in expression if variable in solved]:
            substitute_variable(variable, solved[variable], expression)
    return solved


type UnaryRules = Mapping[str, dict[str, float]]  # [child][parent] = log P(parent -> child)


def sum_unary_chains[W: (float, Decimal)](
    unary_rules: UnaryRules, to_weight: WeightFunction[W]
) -> dict[str, dict[str, W]]:
    """Return [descendant][ancestor] = the total weight of the unary chains between the two.

    A cycle allows infinitely many chains, so the sums are the solution of a linear system: a
    chain up from a nonterminal either ends there, or takes one rule and continues from its parent.
    """
    system: LinearSystem[str, W] = {}
    for child, parents in unary_rules.items():
        steps = {parent: to_weight(log_p) for parent, log_p in parents.items()}
        system[child] = {f"end at {child}": to_weight(0.0), **steps}
    return {
        descendant: {end.removeprefix("end at "): total for end, total in solution.items()}
        for descendant, solution in solve_linear_system(system).items()
    }


def maximize_unary_chains(unary_rules: UnaryRules, descendant: str) -> dict[str, float]:
    """Return for each ancestor of `descendant` the log probability of the best unary chain.

    This is Dijkstra's algorithm, with -log P(rule) as the cost of an edge.
    """
    log_probabilities: dict[str, float] = {}
    heap = [(0.0, descendant)]
    while heap:
        cost, nonterminal = heappop(heap)
        if -cost > log_probabilities.get(nonterminal, -inf):
            log_probabilities[nonterminal] = -cost
            for parent, log_p in unary_rules[nonterminal].items():
                heappush(heap, (cost - log_p, parent))
    return log_probabilities


def compute_unary_closure[W: (float, Decimal)](
    unary_rules: UnaryRules, to_weight: WeightFunction[W]
) -> dict[str, list[WeightedEdge[str, W]]]:
    """Return for each nonterminal B an edge to every A that derives B by unary rules alone.

    The first edge is from B to itself. Raise InputError if the sum over a cycle diverges.
    """
    connected = {}  # most nonterminals are in no unary rule, and need no equation
    for child, parents in unary_rules.items():
        for parent in parents:
            connected[child] = unary_rules[child]
            connected[parent] = unary_rules[parent]
    for nonterminal, sums in sum_unary_chains(connected, exp).items():
        if not sums[nonterminal] < MAX_CYCLE_SUM:
            raise InputError(
                f"the sum over the unary cycle at {nonterminal} does not converge; the cycle's "
                f"probability must be below 1 - {1 / MAX_CYCLE_SUM:g}"
            )
    closure = {nonterminal: [(nonterminal, to_weight(0.0), 0.0)] for nonterminal in unary_rules}
    for descendant, totals in sum_unary_chains(connected, to_weight).items():
        maxima = maximize_unary_chains(connected, descendant)
        closure[descendant] = [
            (ancestor, totals[ancestor], maxima[ancestor]) for ancestor in maxima
        ]
    return closure


# ---- Parsing: the rule automaton -----------------------------------------------------

STATE_MERGE_DIGITS = 14  # log probabilities equal to this many decimals differ only by rounding

# A state is a set of dotted rules, such as NP -> DT . JJ NN: the prefix has been matched. Matching
# one more symbol leads to a target: another state, or the lhs of a rule that is now complete.
type State = int
type Target = State | str
type ItemLabel = State | Symbol
type TransitionId = int  # numbers a (symbol, target) pair, which many states can share
INITIAL_STATE = 0  # nothing has been matched


class Arc(NamedTuple):
    """An arc of the rule automaton: on `symbol`, go to `target`."""

    symbol: Symbol
    target: Target
    log_probability: float


class RuleAutomaton[W: (float, Decimal)]:
    """The right-hand sides of a grammar as a weighted automaton, which binarises them implicitly.

    It is a trie with equivalent states merged: rules with a common prefix share their first
    states, and rules of one nonterminal with a common suffix share their last. The log
    probabilities along a rule's path sum to that of the rule. Here both rules use one state:

    >>> len(RuleAutomaton(grammar_from_text("S -> a c | b c"), exp).states)
    1
    """

    def __init__(self, grammar: Grammar, to_weight: WeightFunction[W]):
        self.grammar = grammar
        self.to_weight: WeightFunction[W] = to_weight
        # A longer rule matches no sentence, and would exceed the recursion limit.
        rules = [rule for rule in find_generating_rules(grammar) if len(rule.rhs) <= MAX_WORDS]
        if empty := [rule for rule in rules if not rule.rhs]:
            raise InputError(f"CKY cannot parse with the empty rule {empty[0]} ε; remove it")
        self.states: dict[frozenset[Arc], State] = {}  # states with the same arcs are merged
        self.arcs: dict[State, list[Arc]] = {}
        self.arcs[INITIAL_STATE] = self.build_arcs(rules, prefix_length=0)

        # The same arcs, indexed as the chart needs them.
        self.initial_edges: dict[ItemLabel, list[WeightedEdge[Target, W]]] = defaultdict(list)
        unary_rules: UnaryRules = {nonterminal: {} for nonterminal in grammar.rules}
        for symbol, target, log_p in self.arcs[INITIAL_STATE]:
            if isinstance(symbol, str) and isinstance(target, str):
                unary_rules[symbol][target] = log_p
            else:
                self.initial_edges[symbol].append((target, to_weight(log_p), log_p))
        self.unary_closure: dict[str, list[WeightedEdge[str, W]]]
        self.unary_closure = compute_unary_closure(unary_rules, to_weight)

        self.transitions: dict[Target, list[tuple[Symbol, WeightedEdge[TransitionId, W]]]]
        self.transitions = defaultdict(list)  # out of every state but the initial one
        ids: dict[tuple[Symbol, Target], TransitionId] = {}
        for state, arcs in self.arcs.items():
            if state != INITIAL_STATE:
                for symbol, target, log_p in arcs:
                    edge = ids.setdefault((symbol, target), len(ids)), to_weight(log_p), log_p
                    self.transitions[state].append((symbol, edge))
        self.transition_symbols = [symbol for symbol, _ in ids]
        self.transition_targets = [target for _, target in ids]

    def build_arcs(self, rules: Iterable[Rule], prefix_length: int) -> list[Arc]:
        """Return the arcs that continue `rules` after their common `prefix_length` symbols."""
        arcs = []
        incomplete_rules = defaultdict(list)
        for rule in rules:
            symbol = rule.rhs[prefix_length]
            if len(rule.rhs) == prefix_length + 1:
                arcs.append(Arc(symbol, rule.lhs, log(self.grammar.probability[rule])))
            else:
                incomplete_rules[symbol].append(rule)
        for symbol, continuing_rules in incomplete_rules.items():
            next_arcs = self.build_arcs(continuing_rules, prefix_length + 1)
            # Weight pushing: the largest weight moves to the incoming arc, so that states whose
            # outgoing weights are proportional become equal.
            pushed = max(arc.log_probability for arc in next_arcs)
            next_arcs = [
                Arc(next_symbol, target, round(log_p - pushed, STATE_MERGE_DIGITS))
                for next_symbol, target, log_p in next_arcs
            ]
            state = self.states.setdefault(frozenset(next_arcs), len(self.states) + 1)
            self.arcs.setdefault(state, next_arcs)
            arcs.append(Arc(symbol, state, pushed))
        return arcs

    @cached_property
    def incoming_arcs(self) -> dict[ItemLabel, dict[ItemLabel, dict[Target, float]]]:
        """[target][symbol][source state] = log probability, for backtracing through a chart."""
        incoming: dict[ItemLabel, dict[ItemLabel, dict[Target, float]]] = defaultdict(dict)
        for state, arcs in self.arcs.items():
            for symbol, target, log_p in arcs:
                incoming[target].setdefault(symbol, {})[state] = log_p
        return incoming


# ---- Parsing: the CKY chart ----------------------------------------------------------

MIN_SAFE_FLOAT = 1e-280  # floats underflow near 1e-308, and overflow near 1e308
MAX_SAFE_FLOAT = 1e280
MIN_WORD_LOG_PROBABILITY = -300  # keeps the scale factor of one word a safe float
PHRASAL_SCALE_PER_WORD = 10  # phrasal rules divide a probability by about this for each word
TIE_DIGITS = 10  # log probabilities that are equal to this many decimals are tied


class ChartItem(NamedTuple):
    """A symbol that derives words[start:end], or a state whose matched prefix derives them."""

    label: ItemLabel
    start: int
    end: int


def propagate_scores[Source, Key, W](
    sources: Mapping[Source, Scores],
    get_edges: Callable[[Source], list[WeightedEdge[Key, W]]],
    destinations: dict[Key, Scores],
) -> dict[Key, Scores]:
    """Multiply the scores of `sources` along their edges into `destinations`, and return those.

    Inside scores are summed, and the maximum Viterbi score is kept.
    """
    for source, (inside, viterbi) in sources.items():
        for destination, weight, log_p in get_edges(source):
            if scores := destinations.get(destination):
                scores[INSIDE] = scores[INSIDE] + inside * weight
                if viterbi + log_p > scores[VITERBI]:
                    scores[VITERBI] = viterbi + log_p
            else:
                destinations[destination] = [inside * weight, viterbi + log_p]
    validate_float_range(destinations.values())
    return destinations


def validate_float_range(all_scores: Collection[Scores]) -> None:
    """Raise FloatingPointError if an inside score is a float near underflow or overflow."""
    if all_scores and isinstance(next(iter(all_scores))[INSIDE], float):
        insides = list(map(itemgetter(INSIDE), all_scores))
        if not (min(insides) > MIN_SAFE_FLOAT and sum(insides) < MAX_SAFE_FLOAT):
            raise FloatingPointError("an inside score is outside the safe range of a float")


class LookaheadFilter[W](NamedTuple):
    """The transitions at one position of the sentence that can lead to a complete rule."""

    get_transitions: Callable[[Target], list[WeightedEdge[TransitionId, W]]]  # from a state
    # The end positions of a transition's symbol, with the symbol's scores over each span.
    get_end_edges: Callable[[TransitionId], list[WeightedEdge[int, W]]]


def build_lookahead[W: (float, Decimal)](
    automaton: RuleAutomaton[W],
    ends_by_symbol: Mapping[ItemLabel, list[WeightedEdge[int, W]]],
    later_lookaheads: Mapping[int, LookaheadFilter[W]],
) -> LookaheadFilter[W]:
    """Return the filter for a position. `ends_by_symbol` has the symbols that start there."""

    @cache
    def get_end_edges(transition: TransitionId) -> list[WeightedEdge[int, W]]:
        """Return the edges to the positions at which the rule is complete, or can continue."""
        ends = ends_by_symbol[automaton.transition_symbols[transition]]
        target = automaton.transition_targets[transition]
        if isinstance(target, str):
            return ends
        return [edge for edge in ends if later_lookaheads[edge[0]].get_transitions(target)]

    @cache
    def get_transitions(state: Target) -> list[WeightedEdge[TransitionId, W]]:
        """Return the transitions from `state` whose symbol starts here and has such an end."""
        return [
            edge
            for symbol, edge in automaton.transitions[state]
            if symbol in ends_by_symbol and get_end_edges(edge[0])
        ]

    return LookaheadFilter(get_transitions, get_end_edges)


class Chart[W: (float, Decimal)]:
    """The probabilistic CKY algorithm: Viterbi and inside scores for every span of `words`.

    With binary rules, as in the textbook, the recurrence for the span from i to k is

        viterbi(A, i, k) = max over A -> B C and i < j < k of
                           P(A -> B C) * viterbi(B, i, j) * viterbi(C, j, k)

    and inside(A, i, k) is the same with a sum for the maximum. A longer rule is matched from
    left to right: B is then an automaton state, for a prefix of the rule that spans i to j.

    Four optimisations make this about five times as fast on a treebank grammar:

    Shared states       NP -> DT JJ NN and NP -> DT JJ NNS match DT JJ once (see RuleAutomaton).
                        This leaves a sixth of the states, and saves the most.
    Lookahead           Start positions are filled from right to left, so every span that starts
                        at j is known. A state is extended only if its rule can be completed.
    Shared transitions  States that need the same C for the same target are summed first, so
                        the loop over k runs once for all of them.
    Unary closure       Unary chains are precomputed, so no cell iterates to a fixed point.
    """

    def __init__(
        self, automaton: RuleAutomaton[W], words: Sequence[str], reporter: Reporter = NULL_REPORTER
    ):
        self.automaton: RuleAutomaton[W] = automaton
        self.words = words
        self.cells: dict[tuple[int, int], dict[ItemLabel, Scores]] = {}  # symbols, by span
        self.state_viterbi_by_span: dict[tuple[int, int], dict[Target, float]] = {}
        # Against underflow, inside scores are multiplied by a scale factor for each word.
        self.cumulative_log_scale = list(
            accumulate(map(self.compute_log_scale, words), initial=0.0)
        )
        lookaheads = {len(words): build_lookahead(automaton, {}, {})}
        for start in reversed(range(len(words))):
            ends_by_symbol = self.fill_row(start, lookaheads)
            # A new dict, so that the filters form no reference cycle and are freed at once.
            lookaheads = lookaheads | {
                start: build_lookahead(automaton, ends_by_symbol, lookaheads)
            }
            reporter.report_progress("Parsing", (1 - start / len(words)) ** 3)

    def compute_log_scale(self, word: str) -> float:
        """Return the log of a factor that roughly cancels the probability that `word` costs."""
        edges = self.automaton.initial_edges.get(Word(word), ())
        max_log_p = max((log_p for _, _, log_p in edges), default=0)
        return log(PHRASAL_SCALE_PER_WORD) - max(max_log_p, MIN_WORD_LOG_PROBABILITY)

    def get_log_scale(self, start: int, end: int) -> float:
        """Return the log of the scale factor in the inside scores from `start` to `end`."""
        return self.cumulative_log_scale[end] - self.cumulative_log_scale[start]

    def fill_row(
        self, start: int, lookaheads: Mapping[int, LookaheadFilter[W]]
    ) -> dict[ItemLabel, list[WeightedEdge[int, W]]]:
        """Fill the cells that begin at `start`. Return the ends and scores of their symbols."""
        position_count = len(self.words) + 1
        zero = self.automaton.to_weight(0.0) * 0
        targets = self.automaton.transition_targets
        # For each target, its inside and Viterbi scores so far, indexed by end position.
        accumulators: dict[Target, tuple[list[W], list[float]]]
        accumulators = defaultdict(lambda: ([zero] * position_count, [-inf] * position_count))
        ends_by_symbol: dict[ItemLabel, list[WeightedEdge[int, W]]] = {}
        for split in range(start + 1, position_count):
            # Every shorter span has been extended, so the scores up to `split` are final.
            scores_by_target: dict[Target, Scores] = {
                target: [insides[split], viterbis[split]]
                for target, (insides, viterbis) in accumulators.items()
                if viterbis[split] > -inf
            }
            states = self.finalize_cell(start, split, scores_by_target)
            for symbol, (inside, viterbi) in self.cells[start, split].items():
                ends_by_symbol.setdefault(symbol, []).append((split, inside, viterbi))
            # The recurrence: a state from start to split, then a symbol from split to end.
            get_transitions, get_end_edges = lookaheads[split]
            transitions = propagate_scores(states, get_transitions, {})
            for transition, (left_inside, left_viterbi) in transitions.items():
                insides, viterbis = accumulators[targets[transition]]
                for end, right_inside, right_viterbi in get_end_edges(transition):
                    insides[end] = insides[end] + left_inside * right_inside
                    if left_viterbi + right_viterbi > viterbis[end]:
                        viterbis[end] = left_viterbi + right_viterbi
        return ends_by_symbol

    def finalize_cell(
        self, start: int, end: int, scores_by_target: dict[Target, Scores]
    ) -> dict[Target, Scores]:
        """Store the cell from `start` to `end`, and return the states over that span.

        `scores_by_target` sums over the splits of the span, and is modified. This adds any
        terminal, applies the unary closure, and starts each rule whose first symbol is in the cell.
        """
        automaton = self.automaton
        get_initial_edges = automaton.initial_edges.__getitem__
        cell: dict[ItemLabel, Scores] = {}
        terminal = Word(" ".join(self.words[start:end]))  # it can be 'New York'
        if terminal.text in automaton.grammar.words:
            cell[terminal] = [automaton.to_weight(self.get_log_scale(start, end)), 0.0]
            propagate_scores(cell, get_initial_edges, scores_by_target)
        completed = {
            lhs: scores_by_target.pop(lhs) for lhs in list(scores_by_target) if isinstance(lhs, str)
        }
        nonterminals = propagate_scores(completed, automaton.unary_closure.__getitem__, {})
        cell.update(nonterminals.items())
        states = propagate_scores(nonterminals, get_initial_edges, scores_by_target)
        self.cells[start, end] = cell
        self.state_viterbi_by_span[start, end] = {
            state: viterbi for state, (_, viterbi) in states.items()
        }
        return states

    def contains(self, item: ChartItem) -> bool:
        """Return whether the symbol of `item` derives its span."""
        return item.label in self.cells[item.start, item.end]

    def get_viterbi_log_probability(self, item: ChartItem) -> float:
        """Return the log probability of the most probable tree of `item`."""
        return float(self.cells[item.start, item.end][item.label][VITERBI])

    def get_inside_log_probability(self, item: ChartItem) -> float:
        """Return the log of the total probability of all the trees of `item`."""
        scaled = self.cells[item.start, item.end][item.label][INSIDE]
        return float(Decimal(scaled).ln()) - self.get_log_scale(item.start, item.end)

    def list_nonterminals(self, start: int, end: int) -> list[ChartItem]:
        """Return the nonterminal items from `start` to `end`, by Viterbi score and then name."""
        labels = sorted(symbol for symbol in self.cells[start, end] if isinstance(symbol, str))
        items = [ChartItem(label, start, end) for label in labels]
        return sorted(items, key=lambda i: -round(self.get_viterbi_log_probability(i), TIE_DIGITS))


type AnyChart = Chart[float] | Chart[Decimal]


# ---- Parsing: the k best parses ------------------------------------------------------


class Hyperedge(NamedTuple):
    """One step that builds the item `head`: `state` up to `split`, then `symbol` to its end."""

    viterbi: float  # of the best derivation of `head` that ends with this step
    head: ChartItem
    state: Target
    split: int
    symbol: ItemLabel

    @property
    def left_item(self) -> ChartItem:
        """The rule prefix before the split. It is empty if the state is INITIAL_STATE."""
        return ChartItem(self.state, self.head.start, self.split)

    @property
    def right_item(self) -> ChartItem:
        """The symbol after the split."""
        return ChartItem(self.symbol, self.split, self.head.end)


def find_hyperedges(
    chart: AnyChart, head: ChartItem
) -> Iterator[tuple[float, Target, int, ItemLabel]]:
    """Yield (viterbi, state, split, symbol) for each hyperedge into `head`.

    The chart stores no backpointers, so they are recomputed, as plain tuples for speed.
    """
    arcs_by_symbol = chart.automaton.incoming_arcs[head.label]
    for split in range(head.start, head.end):
        # Where split == start, the prefix is empty: the symbol is the first of its rule.
        states = chart.state_viterbi_by_span.get((head.start, split), {INITIAL_STATE: 0.0})
        cell = chart.cells[split, head.end]
        for symbol in cell.keys() & arcs_by_symbol.keys():
            arcs = arcs_by_symbol[symbol]
            for state in arcs.keys() & states.keys():
                yield states[state] + arcs[state] + cell[symbol][VITERBI], state, split, symbol


def rank_hyperedges(chart: AnyChart, k: int, head: ChartItem) -> list[Hyperedge]:
    """Return the `k` best hyperedges into `head`, best first. The earlier split wins a tie.

    The last bits of a score depend on how the grammar was loaded, so they must not break ties.
    """
    all_edges = list(find_hyperedges(chart, head))
    top_scores = sorted(map(itemgetter(0), all_edges), reverse=True)[:k]
    threshold = top_scores[-1] - 10**-TIE_DIGITS
    edges = [
        Hyperedge(viterbi, head, state, split, symbol)
        for viterbi, state, split, symbol in all_edges
        if viterbi >= threshold
    ]
    edges.sort(key=lambda edge: (edge.split, str(edge.symbol), edge.state))  # the order of ties
    edges.sort(key=lambda edge: round(top_scores[0] - edge.viterbi, TIE_DIGITS))
    return edges[:k]


class KBestCandidate(NamedTuple):
    """A partial derivation that is to continue with the hyperedge of a given rank."""

    cost: float  # log P(Viterbi parse) - log P(the best completion of this candidate)
    sequence_number: int  # breaks ties in the heap
    edges: list[Hyperedge]  # chosen so far, in preorder
    frontier: list[ChartItem]  # a stack of the items that are still to be expanded
    rank: int  # of the hyperedge to choose for the item on top of the frontier


def iterate_k_best(
    chart: AnyChart, root: ChartItem, k: int, *, expand_children: bool = True
) -> Iterator[list[Hyperedge]]:
    """Yield the `k` most probable derivations of `root`, best first, as lists of hyperedges.

    This is a top-down best-first search, with the Viterbi scores as an exact heuristic. The
    cheapest candidate is completed greedily, and at each step the next best hyperedge becomes a
    new candidate. Without `expand_children`, a derivation is only the root's rule and its splits.
    """
    get_ranked_edges = cache(partial(rank_hyperedges, chart, k))
    sequence_numbers = count()
    heap = [KBestCandidate(0.0, next(sequence_numbers), edges=[], frontier=[root], rank=0)]
    for _ in range(k):
        if not heap:
            break
        cost, _, edges, frontier, rank = heappop(heap)
        while frontier:
            ranked = get_ranked_edges(frontier[-1])
            edge = ranked[rank]
            if rank + 1 < len(ranked):
                next_cost = round(cost + edge.viterbi - ranked[rank + 1].viterbi, TIE_DIGITS)
                number = next(sequence_numbers)
                heappush(heap, KBestCandidate(next_cost, number, edges[:], frontier[:], rank + 1))
            edges.append(edge)
            frontier.pop()
            if expand_children and isinstance(edge.symbol, str):
                frontier.append(edge.right_item)
            if edge.state != INITIAL_STATE:
                frontier.append(edge.left_item)
            rank = 0
        yield edges


def rebuild_rules(edges: Iterable[Hyperedge]) -> Derivation:
    """Return the rules of a derivation's `edges`, which list each rule's symbols right to left."""
    rules: Derivation = []
    for edge in edges:
        symbol = cast(Symbol, edge.symbol)  # a cell holds no states
        if isinstance(edge.head.label, str):  # a nonterminal: the last symbol of a new rule
            rules.append(Rule(edge.head.label, (symbol,)))
        else:  # a state: an earlier symbol of the same rule
            rules[-1] = Rule(rules[-1].lhs, (symbol, *rules[-1].rhs))
    return rules


def find_best_parses(chart: AnyChart, words: Sequence[str], k: int) -> list[ScoredDerivation]:
    """Return up to `k` parses from `chart`, most probable first, with `words` as their yield."""
    grammar = chart.automaton.grammar
    root = ChartItem(grammar.start, 0, len(words))
    if not chart.contains(root):
        return []
    parses = []
    for edges in iterate_k_best(chart, root, k):
        spans = sorted((e.split, e.head.end) for e in edges if isinstance(e.symbol, Word))
        leaves = [" ".join(words[start:end]) for start, end in spans]
        parses.append(score_derivation(grammar, rebuild_rules(edges), leaves))
    return parses


class RuleApplication(NamedTuple):
    """A rule with its split points: one term of the CKY recurrence for a cell.

    The factors are log probabilities: that of the rule, then that of each nonterminal child.
    """

    rule: Rule
    splits: list[int]
    viterbi_factors: list[float]
    inside_factors: list[float]


def iterate_rule_applications(
    chart: AnyChart, item: ChartItem, k: int
) -> Iterator[RuleApplication]:
    """Yield the `k` most probable rule applications that build the nonterminal `item`."""
    for edges in iterate_k_best(chart, item, k, expand_children=False):
        [rule] = rebuild_rules(edges)
        children = [edge.right_item for edge in reversed(edges)]
        nonterminals = [child for child in children if isinstance(child.label, str)]
        log_p = compute_log_probability(chart.automaton.grammar, [rule])
        yield RuleApplication(
            rule,
            splits=[child.start for child in children[1:]],
            viterbi_factors=[log_p, *map(chart.get_viterbi_log_probability, nonterminals)],
            inside_factors=[log_p, *map(chart.get_inside_log_probability, nonterminals)],
        )


def count_rule_applications(chart: AnyChart, item: ChartItem, memo: dict[ChartItem, int]) -> int:
    """Return the number of rule applications that build `item`. `memo` caches the results."""
    if item not in memo:
        total = 0
        for _, state, split, _ in find_hyperedges(chart, item):
            if state == INITIAL_STATE:
                total += 1
            else:
                total += count_rule_applications(chart, ChartItem(state, item.start, split), memo)
        memo[item] = total
    return memo[item]


# ---- Parsing: the parser and its result ----------------------------------------------


def build_vocabulary(grammar: Grammar) -> set[str]:
    """Return the terminals of `grammar`, and the separate words of those like 'New York'."""
    return {*grammar.words, *(part for word in grammar.words for part in word.split(" "))}


class ChartParser:
    """Parses sequences of terminals. It builds the rule automaton once for all of them."""

    def __init__(self, grammar: Grammar, reporter: Reporter = NULL_REPORTER):
        self.grammar = grammar
        self.reporter = reporter
        self.automata: dict[object, RuleAutomaton[Any]] = {}  # by weight function

    def get_automaton[W: (float, Decimal)](self, to_weight: WeightFunction[W]) -> RuleAutomaton[W]:
        """Return the automaton for `to_weight`. Raise InputError if the grammar cannot have one."""
        if to_weight not in self.automata:
            self.automata[to_weight] = RuleAutomaton(self.grammar, to_weight)
        return self.automata[to_weight]

    def build_chart[W: (float, Decimal)](
        self, terminals: Sequence[str], to_weight: WeightFunction[W]
    ) -> Chart[W]:
        """Return the chart of `terminals`, with inside scores according to `to_weight`."""
        return Chart(self.get_automaton(to_weight), terminals, self.reporter)

    def parse_terminals(self, terminals: Sequence[str], words: list[str], k: int) -> ParseResult:
        """Return the `k` best parses of `terminals`. `words` has the original of each <unk>."""
        chart: AnyChart
        try:
            chart = self.build_chart(terminals, exp)
        except ArithmeticError:  # the scores of one span are too far apart for any scale factor
            chart = self.build_chart(terminals, to_decimal_weight)
        parses = find_best_parses(chart, words, k + 1)
        if len(parses) > 1:
            root = ChartItem(self.grammar.start, 0, len(words))
            log_probability = chart.get_inside_log_probability(root)
        else:  # reuse the value of the only parse, so that its posterior is exactly 1
            log_probability = parses[0].log_probability if parses else -inf
        has_more_parses = len(parses) > k
        return ParseResult(
            self, chart, words, parses[:k], log_probability, has_more_parses=has_more_parses
        )


class ParseResult:
    """A sentence's chart, its best `parses`, and its `log_probability` summed over all parses."""

    def __init__(
        self,
        parser: ChartParser,
        chart: AnyChart,
        words: list[str],
        parses: list[ScoredDerivation],
        log_probability: float,
        *,
        has_more_parses: bool,
    ):
        self.parser = parser
        self.chart = chart
        self.words = words
        self.parses = parses
        self.log_probability = log_probability
        self.has_more_parses = has_more_parses

    def __repr__(self) -> str:
        sentence = truncate_sentence(self.words, 50)
        relation = ">" if self.has_more_parses else "="  # counting them needs a second chart
        parses = f"parses{relation}{len(self.parses)}"
        return f"<ParseResult {sentence!r} {parses} log_probability={self.log_probability:.6g}>"

    def _repr_svg_(self) -> str | None:
        """Return the parses as SVG, which a notebook displays."""
        return format_notebook_svg(self)

    def compute_posterior(self, parse: ScoredDerivation) -> float:
        """Return P(parse | sentence) = P(parse) / P(sentence)."""
        return min(1.0, exp(parse.log_probability - self.log_probability))

    def is_on_unary_cycle(self, nonterminal: str) -> bool:
        """Return whether `nonterminal` derives itself by one or more unary rules."""
        _, self_weight, _ = self.chart.automaton.unary_closure[nonterminal][0]
        return self_weight > 1  # the empty chain contributes 1

    @cached_property
    def parse_count(self) -> int | float:
        """The number of parses, or inf: the inside score when every rule has weight 1."""
        if not self.has_more_parses:
            return len(self.parses)
        rules = (rule for parse in self.parses for rule in parse.derivation)
        if any(self.is_on_unary_cycle(rule.lhs) for rule in rules):
            return inf  # a second chart would give the same
        with localcontext(Context(prec=MAX_PREC)):
            chart = self.parser.build_chart(self.chart.words, to_count_weight)
        total = chart.cells[0, len(self.words)][self.parser.grammar.start][INSIDE]
        return inf if total == inf else int(total)


# ---- Consistency: the probability that a derivation terminates -----------------------

type Graph = Mapping[str, Sequence[str]]  # the successors of each nonterminal
type Expansions = Mapping[str, list[tuple[float, list[str]]]]  # by lhs: (P(rule), nonterminals)

NEGLIGIBLE_PROBABILITY = 1e-10  # a smaller nontermination probability is rounding error
# A Newton step in n unknowns costs about n^3. So a large component is first divided into groups of
# nonterminals whose probabilities change by one common factor. With this many groups, a step costs
# no more than a pass over the rules.
COARSE_GROUP_COUNT = 24
# Newton's method is slowest for a critical grammar, where a step halves the error: 34 steps from 1
# to NEGLIGIBLE_PROBABILITY. The coarse phase gets 1.5 times that, and the exact phase 3 times.
COARSE_ITERATIONS = 50
MAX_ITERATIONS = 150
MIN_STEP_FACTOR = 0.01  # a step must not reach 0, which is always a fixed point
CONSTANT_TERM = -1  # its key in a group's equation, where the variables are group indices


def build_dependency_graph(rules: Iterable[Rule]) -> dict[str, list[str]]:
    """Return for each lhs in `rules` the nonterminals on its right-hand sides."""
    successors: dict[str, list[str]] = {}
    for rule in rules:
        successors.setdefault(rule.lhs, []).extend(rule.nonterminals)
    return successors


def list_reachable(graph: Graph, start: str, visited: set[str] | None = None) -> list[str]:
    """Return the unvisited nodes that `start` reaches, in depth-first postorder.

    They are added to `visited`.
    """
    if visited is None:
        visited = set()
    if start in visited:
        return []
    visited.add(start)
    postorder = []
    stack = [(start, iter(graph.get(start, ())))]
    while stack:
        node, successors = stack[-1]
        successor = next((other for other in successors if other not in visited), None)
        if successor is None:
            stack.pop()
            postorder.append(node)
        else:
            visited.add(successor)
            stack.append((successor, iter(graph.get(successor, ()))))
    return postorder


def find_strongly_connected_components(successors: Graph, start: str) -> list[list[str]]:
    """Return the components that `start` reaches, in reverse topological order (Kosaraju)."""
    postorder = {node: index for index, node in enumerate(list_reachable(successors, start))}
    predecessors = defaultdict(list)
    for node in postorder:
        for successor in successors[node]:
            predecessors[successor].append(node)
    components = []
    visited: set[str] = set()
    for node in reversed(postorder):
        if component := list_reachable(predecessors, node, visited):
            components.append(sorted(component, key=postorder.__getitem__))
    return components[::-1]


def combine_nontermination(children: Iterable[str], q: Mapping[str, float]) -> float:
    """Return 1 - product of (1 - q[child]) over `children`, without cancellation for small q."""
    probability = 0.0
    for child in children:
        probability += q[child] * (1 - probability)
    return probability


def build_newton_system(
    group_of: Mapping[str, int], expansions: Expansions, q: Mapping[str, float]
) -> LinearSystem[int, float]:
    """Return the equation q = F(q), linearised at `q`, for the relative change of each group.

    A group's change is its residual F(q) - q, plus the derivative of F in each group times that
    group's change, all divided by the sum of its values.
    """
    system: LinearSystem[int, float] = {group: defaultdict(float) for group in group_of.values()}
    group_sums = dict.fromkeys(system, sys.float_info.min)  # a divisor, so never 0
    for nonterminal, group in group_of.items():
        expression = system[group]
        group_sums[group] += q[nonterminal]
        expression[CONSTANT_TERM] -= q[nonterminal]
        for p, children in expansions[nonterminal]:
            expression[CONSTANT_TERM] += p * combine_nontermination(children, q)
            for index, child in enumerate(children):
                if child in group_of:
                    siblings = children[:index] + children[index + 1 :]
                    derivative = p * (1 - combine_nontermination(siblings, q))
                    expression[group_of[child]] += derivative * q[child]
    for group, expression in system.items():
        for variable in expression:
            expression[variable] /= group_sums[group]
    return system


def apply_newton_step(
    component: Sequence[str], group_count: int, expansions: Expansions, q: dict[str, float]
) -> None:
    """Update `q` by one Newton step, with `component` divided into `group_count` groups."""
    group_of = {lhs: index * group_count // len(component) for index, lhs in enumerate(component)}
    solution = solve_linear_system(build_newton_system(group_of, expansions, q))
    for nonterminal, group in group_of.items():
        relative_change = solution[group][CONSTANT_TERM]
        if not isfinite(relative_change):  # q is below the region of convergence, so double it
            relative_change = 1
        q[nonterminal] = min(1.0, q[nonterminal] * max(MIN_STEP_FACTOR, 1 + relative_change))


def solve_component(component: Sequence[str], expansions: Expansions, q: dict[str, float]) -> None:
    """Compute the nontermination probabilities `q` of `component` by Newton's method.

    They start at 1, and those of its successors are final. A component that always terminates
    gets exactly 0, because an error e here can become about sqrt(e) in a predecessor.
    """
    children = {*children for lhs in component for _, children in expansions[lhs]}
    do_successors_terminate = not any(q[child] for child in children.difference(component))
    # A branching process with at most one child on average becomes extinct. Here q is 1 inside
    # the component and 0 outside, so its sum counts the children inside.
    mean_child_counts = (
        sum(p * sum(q[child] for child in children) for p, children in expansions[lhs])
        for lhs in component
    )
    if do_successors_terminate and max(mean_child_counts) < 1 + NEGLIGIBLE_PROBABILITY:
        q.update(dict.fromkeys(component, 0.0))
        return
    for iteration in range(MAX_ITERATIONS):
        previous = [q[lhs] for lhs in component]
        for lhs in component:  # one fixed-point iteration
            q[lhs] = sum(p * combine_nontermination(children, q) for p, children in expansions[lhs])
        group_count = COARSE_GROUP_COUNT if iteration < COARSE_ITERATIONS else len(component)
        apply_newton_step(component, group_count, expansions, q)
        current = [q[lhs] for lhs in component]
        if do_successors_terminate and max(current) < NEGLIGIBLE_PROBABILITY:
            q.update(dict.fromkeys(component, 0.0))
            return
        if all(map(isclose, previous, current, strict=True)):
            return


def compute_nontermination_probability(grammar: Grammar) -> float:
    """Return the probability that a derivation never terminates: 0 for a consistent PCFG.

    It is q(start) in the greatest solution of

        q(A) = sum over A -> beta of  P(A -> beta) * (1 - product over B in beta of (1 - q(B)))

    >>> round(compute_nontermination_probability(grammar_from_text("S -> S S 0.6 | a 0.4")), 6)
    0.333333
    """
    successors = build_dependency_graph(find_generating_rules(grammar))
    if grammar.start not in successors:
        return 1.0
    expansions = defaultdict(list)
    for rule, weight in grammar.weights.items():
        if weight and rule.nonterminals:
            p = estimate_probability(weight, grammar.totals[rule.lhs])
            expansions[rule.lhs].append((p, rule.nonterminals))
    q = dict.fromkeys(grammar.rules, 1.0)
    for component in find_strongly_connected_components(successors, grammar.start):
        solve_component(component, expansions, q)
    return q[grammar.start]


# ---- Transforms: function tags, rare words, parent annotation and binarisation -------


class Transform(StrEnum):
    """A change to the rules of a grammar. The value is its name in a saved grammar file."""

    STRIP_FUNCTION_TAGS = "--strip-tags"
    REPLACE_RARE_WORDS = "--unknown"
    ANNOTATE_PARENTS = "--parent"
    BINARIZE = "--binarize"


UNKNOWN = "<unk>"
LEAF_ESCAPES = str.maketrans({" ": "\xa0", "\t": "\xa0", "(": "-LRB-", ")": "-RRB-"})
MARKOV_SUFFIX = r"(?<=.)([|^]<.*)"  # what NLTK's binarisation appends: |<DT-JJ>
CATEGORY_WITH_FUNCTION_TAGS = r"""(?x)
    ( -[^-+^]+- | [^+^] [^-=;+^]* )  # the category: -LRB- or NP
    (?: ;\*[^*]*\* | [^+^] )*        # its function tags, up to the next category: -SBJ-1
"""


def map_treebank(
    treebank: Iterable[TreebankEntry], function: Callable[[Derivation], Derivation]
) -> list[TreebankEntry]:
    """Return `treebank` with `function` applied to every tree."""
    return [TreebankEntry(function(derivation), file, line) for derivation, file, line in treebank]


def strip_function_tags(label: str) -> str:
    """Return `label` without function tags and indices, in each part of a label like S+VP.

    >>> list(map(strip_function_tags, ["NP-SBJ-1", "-LRB-", "S-NOM+VP", "NP|<DT-JJ>"]))
    ['NP', '-LRB-', 'S+VP', 'NP|<DT-JJ>']
    """
    categories, *suffix = re.split(MARKOV_SUFFIX, label, maxsplit=1)
    return "".join([re.sub(CATEGORY_WITH_FUNCTION_TAGS, r"\1", categories), *suffix])


def has_function_tag(label: str) -> bool:
    """Return whether `label`, without any parent annotation, has a function tag or an index."""
    category = label.partition("^")[0]
    return strip_function_tags(category) != category


def strip_tree_function_tags(derivation: Derivation) -> Derivation:
    """Return `derivation` without function tags."""
    nodes = build_tree(derivation)
    for node in nodes:
        if node.rule:
            node.label = strip_function_tags(node.label)
    return extract_rules(nodes)


def escape_leaf(word: str) -> str:
    """Return `word` as a bracketed tree has it, with no bracket or ordinary space."""
    return word.translate(LEAF_ESCAPES)


def map_to_vocabulary(word: str, vocabulary: Collection[str]) -> str:
    """Return `word` as `vocabulary` has it: escaped, unescaped or as <unk>; or else unchanged."""
    if word in vocabulary:
        return word
    unescaped = word.replace("\xa0", " ").replace("-LRB-", "(").replace("-RRB-", ")")
    escaped = escape_leaf(word).replace("/", "\\/")
    return next((form for form in (unescaped, escaped, UNKNOWN) if form in vocabulary), word)


def map_terminals(rule: Rule, function: Callable[[str], str]) -> Rule:
    """Return `rule` with `function` applied to the text of each terminal."""
    rhs = (Word(function(s.text)) if isinstance(s, Word) else s for s in rule.rhs)
    return Rule(rule.lhs, tuple(rhs))


def replace_rare_words(treebank: Sequence[TreebankEntry]) -> list[TreebankEntry]:
    """Return `treebank` with each word of frequency 1 replaced by <unk>."""
    grammar = estimate(treebank)

    def replace_if_rare(word: str) -> str:
        return UNKNOWN if grammar.words[word] == 1 else word

    replacements = {rule: map_terminals(rule, replace_if_rare) for rule in grammar.weights}
    return map_treebank(treebank, lambda derivation: [replacements[rule] for rule in derivation])


def annotate_parents(
    derivation: Derivation, strip_annotation: Callable[[str], str] = str
) -> Derivation:
    """Return `derivation` with parent annotation: each phrase gets its parent's label.

    A label that `strip_annotation` changes is already annotated, and is kept.

    >>> [entry] = parse_treebank_text("(S (NP (N cats)) (V sleep))")
    >>> list(map(str, annotate_parents(entry.derivation)))
    ['S -> NP^S V', 'NP^S -> N', "N -> 'cats'", "V -> 'sleep'"]
    """
    nodes = build_tree(derivation)
    for node in reversed(nodes):  # bottom-up, so that the parent's label is still the original
        for child in node.children:
            if child.is_phrase and strip_annotation(child.label) == child.label:
                child.label += f"^{strip_annotation(node.label)}"
    return extract_rules(nodes)


def binarize_rule(
    rule: Rule, get_artificial_rule: Callable[[tuple[Symbol, ...]], Rule]
) -> Derivation:
    """Return the left binarisation of `rule`: A -> B C D becomes A -> B_C D and B_C -> B C.

    `get_artificial_rule` returns the rule whose right-hand side is a given pair of symbols.
    """
    if len(rule.rhs) <= 2:
        return [rule]
    left = rule.rhs[0]
    artificial_rules = []
    for right in rule.rhs[1:-1]:
        artificial_rules.append(get_artificial_rule((left, right)))
        left = artificial_rules[-1].lhs
    return [Rule(rule.lhs, (left, rule.rhs[-1])), *reversed(artificial_rules)]


class Binarizer:
    """Binarises a grammar. An artificial nonterminal has one rule, so no probability changes.

    >>> grammar = grammar_from_text("S -> A B B \\n A -> 'a' \\n B -> 'b'")
    >>> list(map(str, Binarizer(grammar).binarize().weights))
    ['S -> A_B B', 'A_B -> A B', "A -> 'a'", "B -> 'b'"]
    """

    MAX_NAME_LENGTH = 60  # or the names for a rule would grow with the square of its length

    def __init__(self, grammar: Grammar):
        self.grammar = grammar
        self.used_names = set(grammar.rules).union(*(rule.nonterminals for rule in grammar.weights))
        self.rules_by_rhs = {rule.rhs: rule for rule in grammar.metadata.artificial_rules.values()}

    def binarize(self) -> Grammar:
        """Return the equivalent grammar with at most two symbols on each right-hand side."""
        metadata = self.grammar.metadata
        weights: dict[Rule, float] = {}
        for rule, weight in self.grammar.weights.items():
            first, *artificial_rules = binarize_rule(rule, self.get_artificial_rule)
            weights[first] = weights.get(first, 0) + weight  # a file can have both forms of a rule
            for artificial in artificial_rules:
                if metadata.is_estimated:
                    weights[artificial] = weights.get(artificial, 0) + weight
                elif artificial not in self.grammar.weights:
                    weights[artificial] = 1
        metadata = metadata._replace(
            transforms=metadata.transforms | {Transform.BINARIZE},
            artificial_rules={rule.lhs: rule for rule in self.rules_by_rhs.values()},
        )
        return Grammar(self.grammar.start, weights, metadata)

    def get_artificial_rule(self, pair: tuple[Symbol, ...]) -> Rule:
        """Return the rule that derives `pair`. Rules with a common prefix share it."""
        if pair not in self.rules_by_rhs:
            self.rules_by_rhs[pair] = Rule(self.create_name(pair), pair)
        return self.rules_by_rhs[pair]

    def create_name(self, pair: tuple[Symbol, ...]) -> str:
        """Return an unused nonterminal name that is built from the symbols of `pair`."""
        parts = [s if isinstance(s, str) else re.sub(r"\W", "_", s.text) for s in pair]
        stem = "_".join(parts)[: self.MAX_NAME_LENGTH]
        name = stem
        suffixes = count(len(self.used_names))
        while name in self.used_names:
            name = f"{stem}^{next(suffixes)}"
        self.used_names.add(name)
        return name


def list_original_nonterminals(grammar: Grammar) -> list[str]:
    """Return the nonterminals of `grammar` that binarisation did not add."""
    return [lhs for lhs in grammar.rules if lhs not in grammar.metadata.artificial_rules]


class TreeTransformer:
    """Applies the transforms of a grammar to ordinary trees and rules, and inverts them.

    >>> grammar = Binarizer(grammar_from_text("S -> a b c")).binarize()
    >>> derivation = [Rule("S", (Word("a"), Word("b"), Word("c")))]
    >>> list(map(str, TreeTransformer(grammar).apply(derivation)))
    ["S -> a_b 'c'", "a_b -> 'a' 'b'"]
    """

    def __init__(self, grammar: Grammar):
        self.grammar = grammar
        self.is_annotated = Transform.ANNOTATE_PARENTS in grammar.metadata.transforms
        self.is_stripped = Transform.STRIP_FUNCTION_TAGS in grammar.metadata.transforms
        self.artificial_rules = grammar.metadata.artificial_rules
        self.rules_by_rhs = {rule.rhs: rule for rule in self.artificial_rules.values()}

    def apply(self, derivation: Derivation) -> Derivation:
        """Return `derivation` in the grammar's symbols. A transformed tree stays the same."""
        nodes = build_tree(derivation)
        for node in nodes:
            node.label = self.map_label(node.label) if node.rule else self.map_word(node.label)
        root = nodes[0]
        if root.is_phrase and root.label == self.strip_parent_annotation(self.grammar.start):
            root.label = self.grammar.start  # which can be annotated, like NP^S
        derivation = extract_rules(nodes)
        if all(rule in self.grammar.weights for rule in derivation):
            return derivation
        derivation = self.unbinarize_tree(derivation)
        if self.is_annotated:
            derivation = annotate_parents(derivation, self.strip_parent_annotation)
        return self.binarize_tree(derivation)

    def invert(self, tree: ScoredDerivation) -> ScoredDerivation:
        """Return `tree` without binarisation and parent annotation."""
        derivation = self.unbinarize_tree(tree.derivation)
        if self.is_annotated:
            derivation = self.strip_tree_annotations(derivation)
        return tree._replace(derivation=derivation)

    # Function tags and rare words

    def map_label(self, label: str) -> str:
        """Return `label` without function tags, if the grammar was made without them."""
        if self.is_stripped and label not in self.grammar.rules:
            return strip_function_tags(label)
        return label

    def map_word(self, word: str) -> str:
        """Return the grammar's terminal for `word`, which can be <unk>."""
        return map_to_vocabulary(word, self.grammar.words)

    # Binarisation

    def binarize_rule(self, rule: Rule) -> Derivation:
        """Return the grammar's binary rules for `rule`, or `rule` itself if there are none."""
        try:
            rules = binarize_rule(rule, self.rules_by_rhs.__getitem__)
        except KeyError:
            return [rule]
        return rules if rules[0] in self.grammar.weights else [rule]

    def unbinarize_rule(self, rule: Rule) -> Rule:
        """Return `rule` with its artificial nonterminals expanded."""
        rhs = rule.rhs
        while rhs and isinstance(rhs[0], str) and rhs[0] in self.artificial_rules:
            rhs = self.artificial_rules[rhs[0]].rhs + rhs[1:]
        return Rule(rule.lhs, rhs)

    def binarize_tree(self, derivation: Derivation) -> Derivation:
        """Return `derivation` with its long rules binarised."""
        if not self.artificial_rules:
            return derivation
        return [*self.binarize_rule(rule) for rule in derivation]

    def unbinarize_tree(self, derivation: Derivation) -> Derivation:
        """Return `derivation` with each artificial node, always a first child, spliced out."""
        rules: Derivation = []
        for rule in derivation:
            if rule.lhs in self.artificial_rules and rules and rules[-1].rhs[:1] == (rule.lhs,):
                parent = rules.pop()
                rules.append(Rule(parent.lhs, rule.rhs + parent.rhs[1:]))
            else:
                rules.append(rule)
        return rules

    # Parent annotation

    def strip_tree_annotations(self, derivation: Derivation) -> Derivation:
        """Return `derivation` without parent annotation."""
        nodes = build_tree(derivation)
        nodes[0].label = self.strip_parent_annotation(nodes[0].label)
        for node in nodes:
            for child in node.children:
                if child.is_phrase:
                    child.label = child.label.removesuffix(f"^{node.label}")
        return extract_rules(nodes)

    def is_phrasal(self, nonterminal: str) -> bool:
        """Return whether a rule of `nonterminal` has an original nonterminal on its right."""
        rules = self.grammar.rules.get(nonterminal, [])
        return any(self.unbinarize_rule(rule).nonterminals for rule in rules)

    def strip_parent_annotation(self, nonterminal: str) -> str:
        """Return the grammar's `nonterminal` without its parent: NP for NP^S."""
        label = nonterminal.rpartition("^")[0]
        if self.is_annotated and label and nonterminal not in self.artificial_rules:
            return label if self.is_phrasal(nonterminal) else nonterminal
        return nonterminal

    def list_annotated_labels(self, label: str) -> list[str]:
        """Return the grammar's annotated forms of `label`: NP^S, NP^VP and so on for NP."""
        others = (lhs for lhs in self.grammar.rules if lhs != label)
        return [lhs for lhs in others if self.strip_parent_annotation(lhs) == label]

    def find_matching_rules(self, query: Rule) -> list[Rule]:
        """Return the transformed rules for `query`. Parent annotation can give several."""
        first = self.binarize_rule(query)[0]
        if first in self.grammar.weights:
            return [first]
        matches = []
        for lhs in [query.lhs, *self.list_annotated_labels(query.lhs)]:
            for rule in self.grammar.rules.get(lhs, []):
                rhs = self.unbinarize_rule(rule).rhs
                is_same_length = len(rhs) == len(query.rhs)
                if is_same_length and all(map(self.matches_symbol, rhs, query.rhs, strict=True)):
                    matches.append(rule)
        return matches

    def matches_symbol(self, symbol: Symbol, query: Symbol) -> bool:
        """Return whether the grammar's `symbol` is `query`, with or without annotation."""
        is_annotated_form = (
            isinstance(symbol, str) and self.strip_parent_annotation(symbol) == query
        )
        return symbol == query or is_annotated_form


# ---- Evaluation: PARSEVAL ------------------------------------------------------------

ROOT_LABELS = ("ROOT", "TOP")  # an outermost node with such a label is not a bracket


class EvaluationTree(NamedTuple):
    """A gold or candidate tree with its yield. A failed parse has an empty derivation."""

    derivation: Derivation
    words: list[str]
    file: str
    line: int

    @property
    def location(self) -> str:
        """The file and line, for a diagnostic."""
        return format_location(self.file, self.line)


def attach_yields(entries: Iterable[TreebankEntry]) -> list[EvaluationTree]:
    """Return each of `entries` with its yield."""
    return [
        EvaluationTree(derivation, get_yield(derivation) if derivation else [], file, line)
        for derivation, file, line in entries
    ]


type AnyTree = ScoredDerivation | EvaluationTree  # anything with a derivation and its words


class Bracket(NamedTuple):
    """A constituent as PARSEVAL compares it: a label and a span."""

    label: str
    start: int
    end: int


class Constituent(NamedTuple):
    """A nonterminal node of a tree. A word node is one whose only child is a word."""

    bracket: Bracket
    is_word_node: bool


class Bracketing(NamedTuple):
    """The constituents of a tree in preorder, without any outer ROOT or TOP."""

    constituents: list[Constituent]
    word_nodes: dict[int, Bracket]  # by word position
    has_pos_tags: bool  # every word that contains a letter or digit has a word node


def extract_brackets(derivation: Derivation, words: Sequence[str]) -> Bracketing:
    """Return the constituents of the tree that `derivation` builds over `words`."""
    nodes = build_tree(derivation, words)
    root = nodes[0]
    constituents: list[Constituent] = []
    word_nodes = {}
    for node in nodes:
        if not node.rule:
            continue
        bracket = Bracket(node.label, node.start, node.end)
        is_word_node = node.end - node.start == 1 and not node.is_phrase
        if is_word_node:
            word_nodes[node.start] = bracket
        if not constituents and node.label in ROOT_LABELS and node.end - node.start == root.end:
            continue
        constituents.append(Constituent(bracket, is_word_node))
    untagged_words = (n.label for n in nodes if not n.rule and n.start not in word_nodes)
    has_pos_tags = not any(map(str.isalnum, "".join(untagged_words)))
    return Bracketing(constituents, word_nodes, has_pos_tags)


def is_tagged_set(trees: Collection[Bracketing]) -> bool:
    """Return whether most of `trees` have part-of-speech tags."""
    return sum(tree.has_pos_tags for tree in trees) > len(trees) / 2


def select_brackets(tree: Bracketing, counted_labels: Collection[str]) -> Counter[Bracket]:
    """Return the brackets of `tree`: its phrases, and its word nodes with `counted_labels`."""
    return Counter(
        bracket
        for bracket, is_word_node in tree.constituents
        if not is_word_node or bracket.label in counted_labels
    )


def count_crossing_brackets(candidate: Iterable[Bracket], gold: Iterable[Bracket]) -> int:
    """Return how many `candidate` brackets overlap a `gold` bracket without nesting.

    >>> count_crossing_brackets([Bracket("NP", 0, 2)], [Bracket("S", 0, 3), Bracket("VP", 1, 3)])
    1
    """
    # Gold brackets nest, so only the smallest one around each end of a candidate can decide.
    enclosing: dict[int, Bracket] = {}
    for bracket in sorted(gold, key=lambda bracket: bracket.start - bracket.end):
        enclosing.update(dict.fromkeys(range(bracket.start + 1, bracket.end), bracket))
    crossing_count = 0
    for _, start, end in candidate:
        crosses_at_start = start in enclosing and enclosing[start].end < end
        crosses_at_end = end in enclosing and enclosing[end].start > start
        if crosses_at_start or crosses_at_end:
            crossing_count += 1
    return crossing_count


def count_tag_errors(candidate: Bracketing, gold: Bracketing) -> int:
    """Return the number of words whose preterminal differs between `candidate` and `gold`.

    A word that has no preterminal in either tree is not an error.
    """
    differences = candidate.word_nodes.items() ^ gold.word_nodes.items()
    return len({position for position, _ in differences})


def divide_or_zero(numerator: int, denominator: int) -> float:
    """Return numerator / denominator, or 0 if `denominator` is 0."""
    return numerator / denominator if denominator else 0.0


class BracketCounts(NamedTuple):
    """The three counts that precision, recall and F1 are computed from.

    >>> counts = BracketCounts(matched=3, candidate=4, gold=6)
    >>> counts.precision, counts.recall, counts.f1
    (0.75, 0.5, 0.6)
    """

    matched: int
    candidate: int
    gold: int

    @property
    def precision(self) -> float:
        """P = matched / candidate."""
        return divide_or_zero(self.matched, self.candidate)

    @property
    def recall(self) -> float:
        """R = matched / gold."""
        return divide_or_zero(self.matched, self.gold)

    @property
    def f1(self) -> float:
        """F1 = 2PR / (P + R) = 2 * matched / (candidate + gold)."""
        return divide_or_zero(2 * self.matched, self.candidate + self.gold)


class SentenceEvaluation(NamedTuple):
    """A gold tree and its candidate parse (None for a failed parse), with their brackets."""

    gold: EvaluationTree
    candidate: AnyTree | None
    gold_brackets: Counter[Bracket]
    candidate_brackets: Counter[Bracket]
    tag_error_count: int

    @property
    def matched(self) -> Counter[Bracket]:
        """The brackets that are in both trees: the true positives."""
        return self.gold_brackets & self.candidate_brackets

    @property
    def false_negatives(self) -> Counter[Bracket]:
        """The brackets that are only in the gold tree."""
        return self.gold_brackets - self.candidate_brackets

    @property
    def false_positives(self) -> Counter[Bracket]:
        """The brackets that are only in the candidate."""
        return self.candidate_brackets - self.gold_brackets

    @property
    def is_exact_match(self) -> bool:
        """Whether there is a candidate and it has exactly the gold brackets."""
        return self.candidate is not None and self.candidate_brackets == self.gold_brackets

    def count_matched_spans(self) -> int:
        """Return the number of matched brackets when labels are ignored."""
        gold = Counter((b.start, b.end) for b in self.gold_brackets.elements())
        candidate = Counter((b.start, b.end) for b in self.candidate_brackets.elements())
        return (gold & candidate).total()


class Evaluation(NamedTuple):
    """The PARSEVAL measures of a set of candidate parses, summed over all the sentences."""

    sentences: list[SentenceEvaluation]
    labelled: BracketCounts
    unlabelled: BracketCounts
    crossing_brackets: int
    is_gold_tagged: bool
    are_candidates_tagged: bool
    untagged_gold_count: int  # gold trees in which some word has no preterminal
    gold_count: int  # including those that are too long to be scored

    def __repr__(self) -> str:
        measures = f"precision={self.precision:.3f} recall={self.recall:.3f} f1={self.f1:.3f}"
        return f"<Evaluation sentences={len(self.sentences)} {measures}>"

    @property
    def precision(self) -> float:
        """Labelled precision."""
        return self.labelled.precision

    @property
    def recall(self) -> float:
        """Labelled recall."""
        return self.labelled.recall

    @property
    def f1(self) -> float:
        """Labelled F1."""
        return self.labelled.f1

    @property
    def parsed(self) -> list[SentenceEvaluation]:
        """The sentences that have a candidate."""
        return [sentence for sentence in self.sentences if sentence.candidate]

    @property
    def exact_match_count(self) -> int:
        """The number of candidates that have exactly the gold brackets."""
        return sum(sentence.is_exact_match for sentence in self.sentences)

    def count_correct_tags(self) -> tuple[int, int]:
        """Return the numbers of correctly tagged words and of all words, in parsed sentences."""
        word_count = sum(len(sentence.gold.words) for sentence in self.parsed)
        return word_count - sum(sentence.tag_error_count for sentence in self.parsed), word_count

    @property
    def tagging_accuracy(self) -> float | None:
        """The fraction of words with the gold preterminal; None unless both sets are tagged."""
        if self.is_gold_tagged and self.are_candidates_tagged:
            return divide_or_zero(*self.count_correct_tags())
        return None


def compute_parseval(
    gold: Sequence[EvaluationTree], candidates: Mapping[int, AnyTree | None]
) -> Evaluation:
    """Score `candidates`, which are keyed by their index in `gold`; None is a failed parse.

    A node whose only child is one word is a preterminal in a tagged set of trees, and a bracket
    in an untagged set, like the NP of (S (NP we) (VP fed them)). If only one of the two sets is
    tagged, such a node of a candidate is a bracket if some gold bracket has its label. All of
    `gold` decides both, including the trees that are not scored.
    """
    gold_trees = {i: extract_brackets(t.derivation, t.words) for i, t in enumerate(gold) if t.words}
    parses = {i: extract_brackets(t.derivation, t.words) for i, t in candidates.items() if t}
    is_gold_tagged = is_tagged_set(gold_trees.values())
    are_candidates_tagged = is_tagged_set(parses.values())
    all_trees = [*gold_trees.values(), *parses.values()]
    all_labels = {bracket.label for tree in all_trees for bracket, _ in tree.constituents}
    # The labels of the word nodes that are brackets, in gold trees and in candidates.
    counted_gold_labels = set() if is_gold_tagged else all_labels
    gold_brackets = {
        i: select_brackets(tree, counted_gold_labels) for i, tree in gold_trees.items()
    }
    counted_candidate_labels = counted_gold_labels
    if is_gold_tagged != are_candidates_tagged:
        counted_candidate_labels = {
            b.label for brackets in gold_brackets.values() for b in brackets
        }

    sentences = []
    for index, candidate in candidates.items():
        brackets: Counter[Bracket] = Counter()
        tag_error_count = 0
        if candidate:
            brackets = select_brackets(parses[index], counted_candidate_labels)
            tag_error_count = count_tag_errors(parses[index], gold_trees[index])
        sentences.append(
            SentenceEvaluation(
                gold[index], candidate, gold_brackets[index], brackets, tag_error_count
            )
        )
    labelled = BracketCounts(
        matched=sum(sentence.matched.total() for sentence in sentences),
        candidate=sum(sentence.candidate_brackets.total() for sentence in sentences),
        gold=sum(sentence.gold_brackets.total() for sentence in sentences),
    )
    return Evaluation(
        sentences,
        labelled,
        unlabelled=labelled._replace(matched=sum(s.count_matched_spans() for s in sentences)),
        crossing_brackets=sum(
            count_crossing_brackets(s.false_positives.elements(), s.gold_brackets)
            for s in sentences
        ),
        is_gold_tagged=is_gold_tagged,
        are_candidates_tagged=are_candidates_tagged,
        untagged_gold_count=sum(not tree.has_pos_tags for tree in gold_trees.values()),
        gold_count=len(gold_trees),
    )


def select_scored_trees(gold: Sequence[EvaluationTree], max_words: float) -> list[int]:
    """Return the indices of the `gold` trees that have from 1 to `max_words` words."""
    return [index for index, tree in enumerate(gold) if 0 < len(tree.words) <= max_words]


def validate_gold_lengths(gold: Iterable[EvaluationTree], remedy: str) -> None:
    """Raise InputError with `remedy` if a `gold` tree is too long to parse."""
    for tree in gold:
        if len(tree.words) > MAX_WORDS:
            raise InputError(
                f"{tree.location}: the sentence has {len(tree.words):,} words, and the "
                f"limit is {MAX_WORDS}; {remedy}"
            )


class YieldParser:
    """Finds the Viterbi parse of a gold tree's yield, with the grammar's transforms undone."""

    def __init__(self, grammar: Grammar):
        self.parser = ChartParser(grammar)
        self.transformer = TreeTransformer(grammar)
        self.vocabulary = build_vocabulary(grammar)

    def has_unknown_word(self, words: Iterable[str]) -> bool:
        """Return whether one of `words` maps to no terminal, not even to <unk>."""
        return any(
            map_to_vocabulary(word, self.vocabulary) not in self.vocabulary for word in words
        )

    def __call__(self, words: Sequence[str]) -> ScoredDerivation | None:
        """Return the most probable parse of `words`, or None if there is none."""
        if self.has_unknown_word(words):
            return None
        terminals = [map_to_vocabulary(word, self.vocabulary) for word in words]
        parses = find_best_parses(self.parser.build_chart(terminals, to_zero_weight), words, k=1)
        return self.transformer.invert(parses[0]) if parses else None


def evaluate(grammar: Grammar, gold: Iterable[TreebankEntry]) -> Evaluation:
    """Parse the yield of each `gold` tree with `grammar`, and return the PARSEVAL measures.

    >>> grammar = grammar_from_text("S -> NP swim \\n NP -> N \\n N -> otters")
    >>> evaluate(grammar, parse_treebank_text("(S (N otters) swim)"))
    <Evaluation sentences=1 precision=0.667 recall=1.000 f1=0.800>
    """
    gold = list(gold)
    if not all(isinstance(entry, TreebankEntry) for entry in gold):
        raise InputError("gold must be a list of trees from read_treebank")
    if Transform.STRIP_FUNCTION_TAGS in grammar.metadata.transforms:
        gold = map_treebank(gold, strip_tree_function_tags)
    trees = attach_yields(gold)
    validate_gold_lengths(trees, remedy="remove such trees from gold")
    parses = map(YieldParser(grammar), (tree.words for tree in trees))
    return compute_parseval(trees, dict(enumerate(parses)))


# ---- Evaluation: aligning candidates with gold trees ---------------------------------
#
# Parsers mark a failure in many ways, or not at all. So the candidates are aligned as a
# subsequence of the gold trees, by their words. A failure marker occupies one gold tree.

UNKNOWN_WORD_TOKEN = r"""(?x)
      [\W_]+ (?i: unk | unknown | rare | oov ) (?: [\W_] .* )?     # <unk> or _RARE_
    | (?: unk | UNK | UNKNOWN | RARE | OOV ) (?: [\W_\d] .* )?     # UNK-CAPS, but not the word rare
"""


class EntryKind(IntEnum):
    """The kinds of entry in a parser's output, from the least to the most reliable."""

    SPACING = auto()  # a blank line beside a title or at the end of a file; never aligned
    BLANK_LINE = auto()  # a failed parse, or only spacing
    FAILURE_LINE = auto()  # None, 0 or the sentence: a failed parse, or else a number or echo
    TREE = auto()  # including one with no words, such as ()


class CandidateEntry(NamedTuple):
    """An entry in a parser's output."""

    kind: EntryKind
    tree: EvaluationTree


def matches_word(first: str, second: str) -> bool:
    """Return whether two words are equal, ignoring case. A token like <unk> equals any word."""
    if first.casefold() == second.casefold():
        return True
    return bool(re.fullmatch(UNKNOWN_WORD_TOKEN, first) or re.fullmatch(UNKNOWN_WORD_TOKEN, second))


def matches_yield(candidate: EvaluationTree, gold: EvaluationTree) -> bool:
    """Return whether `candidate` has the words of `gold`. One with no words matches any tree."""
    if not candidate.words:
        return True
    if len(candidate.words) != len(gold.words):
        return False
    return all(map(matches_word, candidate.words, gold.words, strict=True))


def match_greedily(
    candidates: Iterable[EvaluationTree], gold: Sequence[EvaluationTree], indices: Iterable[int]
) -> list[int]:
    """Return for each candidate the next of `indices` whose `gold` tree has its yield.

    The result stops before the first candidate that has no such tree left.
    """
    remaining = iter(indices)
    alignment = []
    for candidate in candidates:
        index = next((i for i in remaining if matches_yield(candidate, gold[i])), None)
        if index is None:
            break
        alignment.append(index)
    return alignment


def validate_unique_alignment(
    candidates: Sequence[EvaluationTree],
    gold: Sequence[EvaluationTree],
    indices: Sequence[int],
    max_words: float,
) -> None:
    """Raise InputError if a scored candidate can be aligned with two different gold trees.

    A candidate can take any matching tree from its earliest position to its latest, which
    greedy matching finds from the start and from the end of `indices`.
    """
    earliest = match_greedily(candidates, gold, indices)
    latest = match_greedily(reversed(candidates), gold, reversed(indices))[::-1]
    indices_by_length = defaultdict(list)
    for index in indices:
        indices_by_length[len(gold[index].words)].append(index)
    for candidate, first, last in zip(candidates, earliest, latest, strict=True):
        if not candidate.derivation or len(candidate.words) > max_words:
            continue
        others = indices_by_length[len(candidate.words)]
        for index in others[bisect(others, first) : bisect(others, last)]:
            other = gold[index]
            if other.derivation != gold[first].derivation and matches_yield(candidate, other):
                raise InputError(
                    f"{candidate.location}: this parse matches two different gold trees "
                    f"({gold[first].location} and {other.location}); "
                    "write () for each failed parse, and remove blank lines"
                )


def align_candidates(
    entries: Sequence[CandidateEntry], gold: Sequence[EvaluationTree], max_words: float
) -> dict[int, EvaluationTree]:
    """Return the parses among `entries`, keyed by the index of their `gold` tree.

    If the entries cannot all be aligned, it retries without blank lines, and then without failure
    lines. Trees of more than `max_words` words need no entry. Raise InputError unless the
    alignment is unique.
    """
    short_indices = [index for index, tree in enumerate(gold) if len(tree.words) <= max_words]
    for min_kind in (EntryKind.BLANK_LINE, EntryKind.FAILURE_LINE, EntryKind.TREE):
        candidates = [entry.tree for entry in entries if entry.kind >= min_kind]
        index_lists = [list(range(len(gold)))]
        # One entry for each short sentence, in a file that is too short to cover them all.
        if len(candidates) == len(short_indices) and len(entries) < len(gold):
            index_lists.insert(0, short_indices)
        for indices in index_lists:
            alignment = match_greedily(candidates, gold, indices)
            if len(alignment) == len(candidates):
                validate_unique_alignment(candidates, gold, indices, max_words)
                aligned = zip(alignment, candidates, strict=True)
                return {index: tree for index, tree in aligned if tree.derivation}
    raise InputError(explain_unaligned_candidate(candidates, gold, alignment))


def describe_word_mismatch(candidate: EvaluationTree, gold: EvaluationTree) -> str:
    """Return both locations, and the first word in which `candidate` and `gold` differ."""
    matches = [*map(matches_word, candidate.words, gold.words, strict=False), False]
    index = matches.index(False)
    actual = repr(candidate.words[index]) if index < len(candidate.words) else "missing"
    expected = repr(gold.words[index]) if index < len(gold.words) else "missing"
    return (
        f"{candidate.location}: word {index + 1} is {actual}, "
        f"but in the gold tree ({gold.location}) it is {expected}"
    )


def compute_jaccard_similarity(first: EvaluationTree, second: EvaluationTree) -> float:
    """Return |A and B| / |A or B| for the word sets A and B of two trees."""
    first_words = set(map(str.casefold, first.words))
    second_words = set(map(str.casefold, second.words))
    return len(first_words & second_words) / len(first_words | second_words)


def explain_unaligned_candidate(
    candidates: Sequence[EvaluationTree], gold: Sequence[EvaluationTree], alignment: Sequence[int]
) -> str:
    """Return the error for the first of `candidates` that the partial `alignment` lacks."""
    candidate = candidates[len(alignment)]
    aligned = dict(zip(alignment, candidates[: len(alignment)], strict=True))
    next_index = alignment[-1] + 1 if alignment else 0
    for index in reversed(range(next_index)):
        if not (candidate.words and matches_yield(candidate, gold[index])):
            continue
        if index in aligned:
            return (
                f"{candidate.location}: the gold tree with these words ({gold[index].location}) "
                f"already has a parse ({aligned[index].location}); keep one parse per sentence"
            )
        premature = aligned[alignment[bisect(alignment, index)]]
        return (
            f"{describe_word_mismatch(premature, gold[index])}; that tree's parse comes later "
            f"({candidate.location}), so put the parses in the order of the gold trees"
        )
    remaining_gold = gold[next_index:]
    if not remaining_gold:
        return (
            f"{candidate.location}: no gold tree is left for this parse, as the last "
            f"({gold[-1].location}) is already aligned; remove this parse, or add its gold tree"
        )
    max_failures = max(0, len(remaining_gold) - (len(candidates) - len(alignment)))
    similarity = partial(compute_jaccard_similarity, candidate)
    nearest = max(remaining_gold[: max_failures + 1], key=similarity)
    remedy = f"each word must be the gold tree's word or {UNKNOWN}"
    if len(candidate.words) < len(nearest.words):
        remedy = "a parse needs all the words of its gold tree; if it is a failed parse, remove it"
    return f"{describe_word_mismatch(candidate, nearest)}; {remedy}"


# ---- Reading files -------------------------------------------------------------------

MAX_INPUT_BYTES = 500_000_000
READ_CHUNK_BYTES = 1 << 20
INVALID_CHARACTER = "[\0-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"  # controls, non-text
INVALID_GRAMMAR_CHARACTER = INVALID_CHARACTER.replace("-\x9f", "")  # old saved files have C1
WRONG_ENCODING_CHARACTER = "[\0\x80-\x9f]"  # UTF-16 read as UTF-8, or cp1252 as Latin-1
ENCODING_REMEDY = t"set {Parameter.ENCODING} to the file's encoding, such as cp1252 or utf-16"
DOCUMENTATION_FILE = r"(?i:readme|licen[cs]e|copying)(\..*)?|.*(README|LICEN[CS]E).*"  # readme.txt

type FilePath = str | os.PathLike[str]


class SourceFile(NamedTuple):
    """An input file's name and decoded text."""

    name: str
    text: str


def is_hidden(path: str) -> bool:
    """Return whether a file manager hides `path`, by its name or its Windows attributes."""
    name = os.path.basename(path).lower()
    if name.startswith(".") or name in ("desktop.ini", "thumbs.db"):  # also once copied elsewhere
        return True
    attributes = getattr(os.lstat(path), "st_file_attributes", 0)
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN)


def walk_visible_files(root_directory: str) -> Iterator[str]:
    """Yield the files below `root_directory`, at any depth, that are not hidden."""
    for directory, subdirectories, names in os.walk(root_directory):
        subdirectories[:] = [d for d in subdirectories if not is_hidden(os.path.join(directory, d))]
        paths = [os.path.join(directory, name) for name in names]
        yield from (path for path in paths if not is_hidden(path))


def list_directory(directory: str, reporter: Reporter) -> list[str]:
    """Return the files below `directory`, without hidden files, READMEs and licences."""
    files = sorted(walk_visible_files(directory))
    skipped = [file for file in files if re.fullmatch(DOCUMENTATION_FILE, os.path.basename(file))]
    if len(skipped) == len(files):
        raise InputError(f"{directory}: the directory has no files to read")
    if skipped:
        reporter.warn(f"skipped as documentation: {format_truncated_list(skipped, 3)}")
    return [file for file in files if file not in skipped]


def expand_pattern(pattern: str) -> list[str]:
    """Return the paths that match `pattern`, where ** matches any depth.

    Hidden paths are omitted, and so is the content of a directory that matches or is hidden.
    """
    matches = set(map(PurePath, glob(pattern, recursive=True)))
    literal_parts = {"", *PurePath(pattern).parts}
    paths = []
    for path in matches:
        expanded = [part for part in (path, *path.parents) if part.name not in literal_parts]
        if matches.isdisjoint(path.parents) and not any(is_hidden(str(p)) for p in expanded):
            paths.append(str(path))
    return sorted(paths)


def list_files(paths: Iterable[FilePath], reporter: Reporter = NULL_REPORTER) -> Iterator[str]:
    """Yield the files that `paths` name. Patterns are expanded, as Windows shells do not."""
    for argument in map(os.fsdecode, paths):
        is_literal = argument == "-" or os.path.exists(argument)
        matches = [argument] if is_literal else expand_pattern(argument)
        paths_by_target: dict[str, str] = {}  # links can lead to one file many times
        for path in matches or [argument]:
            paths_by_target.setdefault(os.path.realpath(path), path)
        for path in paths_by_target.values():
            yield from list_directory(path, reporter) if os.path.isdir(path) else [path]


def open_binary(path: str) -> BinaryIO:
    """Open `path` for reading bytes, where "-" is standard input."""
    if path != "-":
        return open(path, "rb")
    if not hasattr(sys.stdin, "buffer"):
        raise InputError("standard input (-) is not available; name a file instead")
    return sys.stdin.buffer


def decode_file(data: bytearray, encoding: str, name: str) -> SourceFile:
    """Return the file `name` with `data` decoded. Raise InputError if `encoding` is wrong."""
    try:
        return SourceFile(name, data.decode(encoding))
    except LookupError:
        message = t"unknown text encoding {encoding!r}; {ENCODING_REMEDY}"
    except UnicodeError as error:
        offset = error.start if isinstance(error, UnicodeDecodeError) else 0
        location = format_location(name, len(data[: offset + 1].splitlines()))
        message = (
            t"{location}: not valid {encoding} text; {ENCODING_REMEDY}; "
            t"save a PDF or Word document as plain text"
        )
    raise ParameterError(message)


def validate_input_size(byte_count: int) -> None:
    """Raise InputError if `byte_count` exceeds the limit."""
    if byte_count > MAX_INPUT_BYTES:
        raise InputError(f"the input exceeds the limit of {MAX_INPUT_BYTES // 10**6} MB")


def read_files(paths: Iterable[FilePath], encoding: str, reporter: Reporter) -> list[SourceFile]:
    """Return the decoded files that `paths` name, where "-" is standard input."""
    files = []
    byte_count = 0
    try:
        file_paths = list(list_files(paths, reporter))
        if not file_paths:
            raise InputError("paths is empty; expected at least one file")
        validate_input_size(sum(os.path.getsize(path) for path in file_paths if path != "-"))
        for path in file_paths:
            data = bytearray()
            with open_binary(path) as stream:
                while chunk := stream.read(READ_CHUNK_BYTES):  # a pipe has no size to check first
                    data += chunk
                    validate_input_size(byte_count + len(data))
                    if len(chunk) < READ_CHUNK_BYTES:
                        break  # on a terminal, another read would wait for a second Ctrl-D
            byte_count += len(data)
            files.append(decode_file(data, encoding, "standard input" if path == "-" else path))
    except OSError as error:
        raise InputError(f"{error.filename or 'standard input'}: {error.strerror}") from None
    return files


def normalize_text(text: str) -> str:
    """Return `text` in Unicode NFC, with LF line endings and no byte-order mark."""
    for old, new in (("\ufeff", ""), ("\r\n", "\n"), ("\r", "\n"), ("\f", " "), ("\v", " ")):
        text = text.replace(old, new)
    return unicodedata.normalize("NFC", text)


def validate_text(text: str, file: str = "", invalid_character: str = INVALID_CHARACTER) -> str:
    """Return `text` normalised. Raise InputError if it is RTF or has an `invalid_character`.

    `file` is empty for text from an argument.
    """
    text = normalize_text(text)
    if file and text.startswith("{\\rtf"):
        raise InputError(f"{file}: this is an RTF document; save it as plain text")
    if match := re.search(invalid_character, text):
        message = t"invalid character {match[0]!r}; remove it"
        if file:
            location = format_location(file, text.count("\n", 0, match.start()) + 1)
            message = t"{location}: {message}"
            if re.fullmatch(WRONG_ENCODING_CHARACTER, match[0]):
                message += t", or {ENCODING_REMEDY}"
        raise ParameterError(message)
    return text


# ---- Reading sentences ---------------------------------------------------------------

ASCII_QUOTES = str.maketrans("‘’“”", "''\"\"")
CLITIC = r"n['’]t\b|(?<=\w)['’](?:s|m|d|re|ve|ll)\b"  # the ends of don't and dog's
PUNCTUATION = re.escape(string.punctuation) + "‘’“”…–—«»¿¡。，！？।"
INNER_PUNCTUATION = r"(?<=\w)[.'’@_&]\w|(?<=\d)[,:/]\d"  # as in U.S, O'Neil or 1,000
ANY_PUNCTUATION = rf"(?i)({CLITIC}|(?!{INNER_PUNCTUATION})[{PUNCTUATION}])"
AT_TOKEN_END = r"(?=\W{0,9}$)"  # only punctuation follows
OPENING_PUNCTUATION = r"""[(\["“”«»¿¡](?=\w)(?<!\w.)"""  # as in (say
CLOSING_PUNCTUATION = rf"""[,;:?!)\]"“”«»]{AT_TOKEN_END}"""  # as in otters,
OUTER_PUNCTUATION = rf"(?i)({CLITIC}|{OPENING_PUNCTUATION}|{CLOSING_PUNCTUATION})"
NUMBER_UNIT = r"[$£€¥#](?=\d)|(?<=\d)%"  # as in $5 and 10%
FINAL_PERIOD = rf"(?<!\.[^\W\d])\.{AT_TOKEN_END}"  # but not that of D.C.
PENN_TOKENS = {*'.,;:?!"', "``", "''", "-LRB-", "-RRB-", "n't", "'s"}  # show pre-tokenised input


def to_lookup_key(word: str) -> str:
    """Return a form of `word` that does not depend on Penn escapes or the style of quotes."""
    return escape_leaf(word).translate(ASCII_QUOTES).replace("\\/", "/")


def validate_sentence_length(words: Sized) -> None:
    """Raise InputError if there are too many `words` to parse."""
    if len(words) > MAX_WORDS:
        raise InputError(f"the sentence has {len(words):,} words; the limit is {MAX_WORDS}")


class NormalizedToken(NamedTuple):
    """A token in the spelling of the grammar, and the same in the letter case of the input."""

    word: str
    in_input_case: str


class TokenizedSentence(NamedTuple):
    """The normalised tokens of a sentence, and how they differ from the input."""

    tokens: list[NormalizedToken]
    changes: list[str]  # such as "'The' as 'the'"
    dropped_punctuation: str = ""  # final punctuation that is not in the vocabulary

    @property
    def words(self) -> list[str]:
        """The words to parse."""
        return [token.word for token in self.tokens]


def report_normalization(sentences: Sequence[TokenizedSentence], reporter: Reporter) -> None:
    """Warn once about the changes to the tokens of all `sentences`."""
    changes = Counter(change for sentence in sentences for change in sentence.changes)
    dropped = Counter(s.dropped_punctuation for s in sentences if s.dropped_punctuation)
    if len(sentences) == 1:
        if changes:
            reporter.warn(f"read {', '.join(changes)}")
        if dropped:
            reporter.warn(f"dropped the final {next(iter(dropped))!r}, which is not in the grammar")
    elif changes or dropped:
        changed_count = sum(1 for s in sentences if s.changes or s.dropped_punctuation)
        actions = []
        if changes:
            most_frequent = [change for change, _ in changes.most_common()]
            actions.append(f"read {format_truncated_list(most_frequent, 10)}")
        if dropped:
            actions.append(f"dropped the final {format_truncated_list([*map(repr, dropped)], 3)}")
        total = format_count(len(sentences), "sentence")
        reporter.warn(f"normalised tokens in {changed_count:,} of {total}: {'; '.join(actions)}")


class SentenceTokenizer:
    """Tokenises a sentence, and normalises its tokens to the vocabulary of a grammar.

    A grammar with <unk> has an open vocabulary. An unknown token is then probably a new word
    rather than another spelling of a known one, so less is changed.
    """

    def __init__(self, grammar: Grammar):
        self.vocabulary = build_vocabulary(grammar)
        self.is_open_vocabulary = UNKNOWN in self.vocabulary
        # Of words with the same key the last one wins, and lower case sorts last.
        self.words_by_key = {to_lookup_key(word): word for word in sorted(self.vocabulary)}
        self.has_penn_quotes = "``" in self.vocabulary and '"' not in self.words_by_key
        if self.has_penn_quotes:
            self.words_by_key['"'] = '"'  # until it is known whether it opens or closes
        self.words_by_casefold = {key.casefold(): word for key, word in self.words_by_key.items()}

    def look_up(self, token: str, *, ignore_case: bool) -> NormalizedToken | None:
        """Return the vocabulary's spelling of `token`, or None if it has none."""
        if token in self.vocabulary:
            return NormalizedToken(token, token)
        key = to_lookup_key(token)
        if word := self.words_by_key.get(key):
            return NormalizedToken(word, word)
        if ignore_case and key.casefold() in self.words_by_casefold:
            return NormalizedToken(self.words_by_casefold[key.casefold()], token)
        return None

    def merge_pieces(self, pieces: list[str], *, ignore_case: bool) -> list[NormalizedToken]:
        """Merge `pieces` into words of the vocabulary, by greedy longest match."""
        look_up = partial(self.look_up, ignore_case=ignore_case)
        tokens = []
        while pieces:
            length = len(pieces)
            while length > 1 and not look_up("".join(pieces[:length])):
                length -= 1
            text = "".join(pieces[:length])
            tokens.append(look_up(text) or NormalizedToken(text, text))
            pieces = pieces[length:]
        return tokens

    def split_punctuation(self, raw_token: str, *, is_last: bool) -> list[str]:
        """Split `raw_token` at the clitics and punctuation that can be separate tokens."""
        if raw_token in self.vocabulary:
            return [raw_token]
        pattern = OUTER_PUNCTUATION if self.is_open_vocabulary else ANY_PUNCTUATION
        spaced = re.sub(pattern, r" \1 ", raw_token)
        spaced = re.sub(NUMBER_UNIT, self.pad_if_known, spaced)
        if is_last:
            spaced = re.sub(FINAL_PERIOD, " . ", spaced)
        pieces = spaced.split()
        validate_sentence_length(pieces)
        return pieces

    def pad_if_known(self, match: re.Match[str]) -> str:
        """Return the text of `match`, between spaces if it is in the vocabulary."""
        return f" {match[0]} " if match[0] in self.vocabulary else match[0]

    def normalize_pieces(self, pieces: list[str], *, is_first: bool) -> list[NormalizedToken]:
        """Return the words that `pieces` form. An exact match is preferred to a change of case."""
        tokens = self.merge_pieces(pieces, ignore_case=False)
        may_change_case = is_first or not self.is_open_vocabulary
        if may_change_case and any(token.word not in self.vocabulary for token in tokens):
            return self.merge_pieces(pieces, ignore_case=True)
        return tokens

    def normalize_tokens(
        self, raw_tokens: Sequence[str], *, may_split: bool
    ) -> list[list[NormalizedToken]]:
        """Return the words that each of `raw_tokens` becomes."""
        kept = [token for token in raw_tokens if not self.is_unknown_final_punctuation(token)]
        has_attached_comma = re.search(r"\w, ", " ".join(raw_tokens))
        is_pretokenized = not PENN_TOKENS.isdisjoint(kept) and not has_attached_comma
        groups = []
        for index, raw_token in enumerate(raw_tokens):
            if self.is_open_vocabulary and is_pretokenized:
                groups.append([NormalizedToken(raw_token, raw_token)])
                continue
            pieces = [raw_token]
            if may_split:
                pieces = self.split_punctuation(raw_token, is_last=index == len(raw_tokens) - 1)
            groups.append(self.normalize_pieces(pieces, is_first=index == 0))
        if self.has_penn_quotes:
            quotes = cycle([NormalizedToken("``", "``"), NormalizedToken("''", "''")])
            groups = [[next(quotes) if t.word == '"' else t for t in group] for group in groups]
        return groups

    def is_unknown_final_punctuation(self, word: str) -> bool:
        """Return whether `word` is final punctuation that no rule can derive, even as <unk>."""
        can_be_unknown_word = self.is_open_vocabulary and "." in self.vocabulary
        return word in (".", "?", "!") and word not in self.vocabulary and not can_be_unknown_word

    def list_changes(
        self,
        raw_tokens: Sequence[str],
        groups: Sequence[list[NormalizedToken]],
        kept: Iterable[NormalizedToken],
    ) -> list[str]:
        """Describe the `raw_tokens` that changed, and the `kept` words that become <unk>."""
        changes = []
        for raw_token, group in zip(raw_tokens, groups, strict=True):
            words = [token.word for token in group]
            if words != [raw_token]:
                changes.append(f"{raw_token!r} as {' '.join(words)!r}")
        for word, _ in kept:
            if word != UNKNOWN and map_to_vocabulary(word, self.vocabulary) == UNKNOWN:
                changes.append(f"{word!r} as {UNKNOWN}")
        return changes

    def tokenize(self, sentence: str) -> TokenizedSentence:
        """Return the normalised tokens of `sentence`, with every change that was made."""
        raw_tokens = re.findall(r"[^ \t\n]+", validate_text(sentence))
        validate_sentence_length(raw_tokens)
        groups = self.normalize_tokens(raw_tokens, may_split=True)
        tokens = list(chain(*groups))
        dropped = ""
        while tokens and self.is_unknown_final_punctuation(tokens[-1].word):
            dropped = tokens.pop().word + dropped
        changes = self.list_changes(raw_tokens, groups, tokens)
        return TokenizedSentence(tokens, changes, dropped if tokens else "")

    def normalize_leaves(self, leaves: list[str]) -> TokenizedSentence:
        """Return the `leaves` of a tree, normalised like a sentence but never split."""
        groups = self.normalize_tokens(leaves, may_split=False)
        tokens = list(chain(*groups))
        return TokenizedSentence(tokens, self.list_changes(leaves, groups, tokens))

    def restore_case(
        self, parse: ScoredDerivation, tokens: Iterable[NormalizedToken]
    ) -> ScoredDerivation:
        """Return `parse` in the input case of `tokens`, if it normalises back to the same words."""
        restored = replace_yield(parse, (token.in_input_case for token in tokens))
        round_trip = self.normalize_leaves(list(map(escape_leaf, restored.words))).words
        is_reversible = list(map(escape_leaf, round_trip)) == list(map(escape_leaf, parse.words))
        return restored if is_reversible else parse


class Parser(ChartParser):
    """Tokenises and parses sentences. Keep one to parse many with the same grammar."""

    def __init__(self, grammar: Grammar, reporter: Reporter = NULL_REPORTER):
        super().__init__(grammar, reporter)
        self.tokenizer = SentenceTokenizer(grammar)

    def parse(self, sentence: str | Iterable[str], top: int = 3) -> ParseResult:
        """Return the `top` parses of `sentence`. A list of words is not tokenised or normalised."""
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}")
        if isinstance(sentence, str):
            tokenized = self.tokenizer.tokenize(sentence)
            report_normalization([tokenized], self.reporter)
            words = tokenized.words
        else:
            words = list(sentence)
        return self.parse_terminals(self.map_to_terminals(words), words, top)

    def map_to_terminals(self, words: Sequence[str]) -> list[str]:
        """Return the terminals for `words`. Raise InputError if there are none or too many."""
        validate_sentence_length(words)
        if not words or not all(isinstance(word, str) for word in words):
            raise InputError(
                "the sentence has no words" if not words else "each word must be a str"
            )
        return [map_to_vocabulary(word, self.tokenizer.vocabulary) for word in words]


def parse(grammar: Grammar, sentence: str | Iterable[str], top: int = 3) -> ParseResult:
    """Return the probability of `sentence` under `grammar`, and its `top` parses.

    >>> result = parse(grammar_from_text("S -> S S [0.5] | a [0.5]"), "a a a")
    >>> result.parse_count, round(exp(result.log_probability), 6)
    (2, 0.0625)
    """
    return Parser(grammar).parse(sentence, top)


# ---- Reading treebanks ---------------------------------------------------------------
#
# At its top level, a file is a sequence of segments: trees, titles, comments, numbers and scores.

ROOT = "ROOT"
MAX_DEPTH = 500
LEMMA_SAMPLE_SIZE = 200  # rules
MIN_TREES_FOR_NUMBERING_GAPS = 10
TREE_SYNTAX_REMEDY = "write a tree as (S (NP I) (VP eat))"
DROPPED_LABELS = {"-NONE-": "-NONE- element", "ID": "ID node"}  # with their names in a warning

# Up to three tokens, each optional: an opening bracket with its label, a word, and a closing
# bracket. A word can contain white space other than a space, tab or line feed.
TREE_TOKENS_TEMPLATE = r"""(?x) \s*+
    (?: {open} \s*+ ( [^\s{open}{close}]*+ ) \s*+ )?
    ( [^\s{open}{close}]++ (?: [^\S \t\n]++ [^\s{open}{close}]++ )*+ )?
    ( {close} )?
"""
TREE_TOKENS = {
    "(": re.compile(TREE_TOKENS_TEMPLATE.format(open=r"\(", close=r"\)")),
    "[": re.compile(TREE_TOKENS_TEMPLATE.format(open=r"\[", close=r"\]")),
}
NODE_IN_OTHER_BRACKETS = {
    "(": re.compile(r"\[[^\W\d][^\s()\[\]]*\s+[^\s)]"),  # [VP eat
    "[": re.compile(r"\([^\W\d][^\s()\[\]]*\s+[^\s\]]"),  # (VP eat
}
ROUND_TREE_START = r"(?m)^[ \t]*\(\D"  # a line that begins like (S, and not like (1)
TREE_ARGUMENT = r"(?s)\s*[(\[].*\s.*[)\]]\s*"  # (S (N otters)), where a path is expected
SEGMENT_PREFIX = re.compile(r"(\s*)(\S.{0,299})")  # white space, then enough to classify a line
NON_TREE_SEGMENT = re.compile(r"""(?sx)
      (?P<comment_block> /\* .*? \*/ | /~\* .*? \*~/ )
    | (?P<tree_number> \(? \d+ [.):\t] [^\S\n]* (?=[(\[])            # 1. or (1), then a tree
        | \d+ [ ]+ (?=[(\[][A-Z]*[\s(\[])                            # or 1, a space and (S
        | \( \d+ \) (?=[^\S\n]*\n)                                   # or (1), then a new line
        | (?<![^\n]) \d+ [.):]? (?=[^\S\n]*\n\s*[(\[]) )             # or 1 on the line above
    | (?P<score> \(p=[^\s()]*\)                                      # (p=0.25)
        | (?: (?<!\n)\#[ \t]* | [(\[]? (?=-?\d*[.e]-?\d) )           # after # or with a point,
          -?[\d.]+ (?:[eE][-+]?\d+)? [)\]]? (?=[^\S\n]*(?:\n|$)) )   # a number that ends a line
    | (?P<empty_tree> \( \s* (?:(?:ROOT|TOP)\s*)? (?:\(\s*\)\s*)? \) )  # (), (()) or (ROOT)
""")  # fmt: skip
COMMON_POS_TAG = r"[NVPD]|Det|Pro|Ad[jv]|(NN|VB|JJ|RB|PRP)\S*|DT|IN"
COMMENT_PREFIXES = ("#", "%", ";", "*", "<", "//")
BRACKETED_TITLE = r"\[(?![A-Z]+ \D)[^\[\]]*\]"  # [Exercise 1], but not [NP I]
NESTED_BRACKETS = r"(?:[(\[][^\s()\[\]]*|[)\]])\s*[(\[]"  # (S ( or ) (
LIST_LITERAL = re.compile(r"""[(\[\s]+["'][^\s"']+["'],""")  # ["S",
CHILDLESS_NODE = r"\(\s*[^\s()]*\s*\)\Z|\[\s*[^\s\[\]]*\s*\]\Z"  # (otters) or [otters]
UNTAGGED_TRACE = r"""(?x) (?<!-NONE-) \s
    ( \*(?:[^\W\d][\w+]*|\?)\*(?:-\d+)? | \*-\d+ )  # *pro*, *speaker+hearer*, *T*-1 or *-2
    (?![^\s)\]])
"""
# In trees without tags, 0 is an omitted "that" or "who". The match ends just after it.
NULL_COMPLEMENTIZER = r"""(?x) [(\[] \s*+
    (?: SBAR [^\s()\[\]]* \s+ 0 (?=\s*[()\[\]])     # (SBAR 0 (S ...))
      | WH[A-Z]*P [^\s()\[\]]* \s+ 0 (?=\s*[)\]]) )  # (WHNP-1 0)
"""
BRACKET_IN_WORD = r"""(?x)
      [^\s()] \s+ [^\s()]+ \( [^\s()]* \)   # (N f(x))
    | \s \( \)                             # (P ()
    | \( [^\s()]+ [ ] (?:[:;]-?)? \) \)    # (P )) or (X :-))
    | \) [^\s()]                           # (N a)b
"""


def is_title(line: str, *, has_round_trees: bool) -> bool:
    """Return whether a top-level `line` is a title or comment rather than part of a tree."""
    if line.startswith(COMMENT_PREFIXES):
        return True
    if re.fullmatch(BRACKETED_TITLE, line):
        return has_round_trees
    for opening, closing in (("(", ")"), ("[", "]")):
        if line.endswith(closing) and line.count(closing) > line.count(opening):
            return False
    return line[0] not in "()[]" and not re.search(NESTED_BRACKETS, line)


class SegmentStart(NamedTuple):
    """The start of a top-level segment. A malformed tree can be split into several segments."""

    offset: int
    line: int
    starts_line: bool
    indent: int
    follows_blank_line: bool
    is_title: bool
    is_unambiguous_title: bool  # a title that cannot be the first line of a tree without its "("


class Segment(NamedTuple):
    """A segment that has been read."""

    derivation: Derivation | None  # empty for a tree with no words, and None if it is not a tree
    end_offset: int


def find_next_segment(
    text: str, offset: int, line: int, *, has_round_trees: bool
) -> SegmentStart | None:
    """Return the next segment of `text` from `offset`, which is on `line`; None at the end."""
    match = SEGMENT_PREFIX.match(text, offset)
    if not match:
        return None
    blank_lines = match[1].split("\n")
    prefix = match[2].rstrip()
    starts_line = len(blank_lines) > 1 or offset == 0
    title = starts_line and prefix[0] != "(" and is_title(prefix, has_round_trees=has_round_trees)
    return SegmentStart(
        offset=match.start(2),
        line=line + len(blank_lines) - 1,
        starts_line=starts_line,
        indent=len(blank_lines[-1]),
        follows_blank_line=len(blank_lines) > 2,
        is_title=title,
        is_unambiguous_title=title and " " in prefix and "(" not in prefix,
    )


def find_error_line(segments: Iterable[SegmentStart]) -> int:
    """Return the first line of the tree that the last of `segments` belongs to.

    A tree with a missing "(" is split into several segments, and only the last one is an error.
    The later segments are indented, so the tree starts at the last line that is not.
    """
    line = 1
    tree_indent = inf
    for segment in segments:
        if segment.starts_line and (segment.indent <= tree_indent or segment.follows_blank_line):
            line = segment.line
            tree_indent = inf if segment.is_unambiguous_title else segment.indent
    return line


def suggest_bracket_escapes(tree_text: str) -> str:
    """Return a remedy if a word in `tree_text` seems to contain a bracket, or else ""."""
    has_bracket = re.search(BRACKET_IN_WORD, tree_text)
    return "; in a word, write ( as -LRB- and ) as -RRB-" if has_bracket else ""


def find_line_end(text: str, offset: int) -> int:
    """Return the offset of the end of the line that contains `offset`."""
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


class TreeNumber(NamedTuple):
    """A number that precedes a tree."""

    text: str  # with its punctuation and any white space after it: "(1)" or "1. "
    line: int

    @property
    def value(self) -> float:
        """The number alone."""
        return float(self.text.strip().strip("().:"))


class TreeReader:
    """Parses bracketed trees into derivations, and records the omissions that `report` prints.

    With a `grammar`, the trees are to be scored by it: its terminals are never traces, and a
    childless node is an empty rule.
    """

    NO_TREES_REMEDY: Message = t"for rules, use {Parameter.READ_GRAMMAR}"

    def __init__(self, grammar: Grammar | None = None, *, strip_tags: bool = False):
        self.grammar = grammar
        self.dropped_counts: Counter[str] = Counter()
        self.dropped_traces: dict[str, None] = {}  # an ordered set, without their indices
        self.skipped_lines: list[str] = []
        self.unlabelled_root_count = 0
        # These four describe the current file.
        self.file = ""
        self.traces: set[str] = set()
        self.null_complementizer_ends: set[int] = set()
        self.tree_numbers: list[TreeNumber] = []
        # Equal words, rules and labels are interned, as a treebank repeats them.
        self.intern_word = cache(Word)
        self.intern_rule = cache(Rule)
        self.intern_label = cache(strip_function_tags if strip_tags else str)

    def has_trees(self, entries: Sequence[TreebankEntry]) -> bool:
        """Return whether the `entries` of a file contain anything usable."""
        return any(entry.derivation for entry in entries)

    def find_traces(self, text: str) -> set[str]:
        """Return the tokens of `text` that can be traces. * is one only if `text` has others."""
        traces = set(re.findall(UNTAGGED_TRACE, text)) if "*" in text else set()
        if traces or self.null_complementizer_ends:
            traces.add("*")
        if self.grammar:
            traces.difference_update(self.grammar.words)
        return traces | {"0"} if self.null_complementizer_ends else traces

    def is_trace(self, word: str, end_offset: int, parent_label: str) -> bool:
        """Return whether `word`, which is in `traces`, is a trace in this occurrence."""
        if word != "0":
            return parent_label != "-NONE-"  # that whole node is dropped instead
        rules = self.grammar.rules.get(parent_label, []) if self.grammar else []
        is_terminal = any(Word("0") in rule.rhs for rule in rules)
        return end_offset in self.null_complementizer_ends and not is_terminal

    def read(self, text: str, file: str = "") -> Iterator[TreebankEntry]:
        """Yield the trees in `text`. One with no words has an empty derivation."""
        text = validate_text(text, file)
        self.file = file
        self.tree_numbers = []
        self.null_complementizer_ends = set()
        if re.search(r"0(?<=\s0)", text):  # much faster than the full pattern
            self.null_complementizer_ends = {
                m.end() for m in re.finditer(NULL_COMPLEMENTIZER, text)
            }
        self.traces = self.find_traces(text)
        has_round_trees = bool(re.search(ROUND_TREE_START, text))
        starts: list[SegmentStart] = []
        offset = 0
        line = 1
        while start := find_next_segment(text, offset, line, has_round_trees=has_round_trees):
            starts.append(start)
            try:
                derivation, offset = self.read_segment(text, start)
            except InputError as error:
                prefix = f"{format_location(file, find_error_line(starts))}: " if file else ""
                raise InputError(f"{prefix}{error}") from None
            if derivation is not None:
                yield TreebankEntry(derivation, file, start.line)
            line = start.line + text.count("\n", start.offset, offset)

    def read_segment(self, text: str, start: SegmentStart) -> Segment:
        """Return the segment of `text` at `start`. Raise InputError if it is a malformed tree."""
        if match := NON_TREE_SEGMENT.match(text, start.offset):
            if match["tree_number"]:
                self.tree_numbers.append(TreeNumber(match[0], start.line))
            self.dropped_counts[str(match.lastgroup).replace("_", " ")] += 1
            return Segment([] if match["empty_tree"] else None, match.end())
        if text.startswith(("/*", "/~*"), start.offset):
            raise InputError("unterminated comment; close it with */ or *~/")
        if start.is_title:
            return self.skip_line(text, start)
        validate_tree_start(text, start)
        segment = self.parse_brackets(text, start.offset)
        other_brackets = NODE_IN_OTHER_BRACKETS[text[start.offset]]
        if other_brackets.search(text, start.offset, segment.end_offset):
            raise InputError("this tree mixes round and square brackets; use one kind")
        return segment

    def skip_line(self, text: str, start: SegmentStart) -> Segment:
        """Record the line at `start` as skipped, and return it as a segment."""
        self.skipped_lines.append(
            format_location(self.file, start.line) if self.file else f"line {start.line}"
        )
        return Segment(None, find_line_end(text, start.offset))

    def parse_brackets(self, text: str, offset: int) -> Segment:
        """Return the tree at `offset`, parsed with a stack of open nodes.

        A derivation is in preorder, but a node's rule is known only at its closing bracket. So
        the opening bracket reserves an index in the derivation.
        """
        derivation: Derivation = []
        placeholder = Rule("", ())
        # The innermost open node, and the same three values for each of its ancestors.
        label = "(outside)"
        children: list[Symbol] = []
        rule_index = 0
        stack: list[tuple[str, list[Symbol], int]] = []
        for match in TREE_TOKENS[text[offset]].finditer(text, offset):
            new_label, word, closing_bracket = match.groups()
            if new_label is not None:
                if not new_label or len(stack) == MAX_DEPTH:
                    self.validate_opening_bracket(len(stack), text[offset : match.end(1) + 1])
                stack.append((label, children, rule_index))
                label = self.intern_label(new_label)
                children = []
                rule_index = len(derivation)
                derivation.append(placeholder)
            if word in self.traces and self.is_trace(word, match.end(2), label):
                self.dropped_counts["trace"] += 1
                self.dropped_traces.setdefault(word.partition("-")[0])
            elif word:
                children.append(self.intern_word(word))
            if closing_bracket:
                parent_label, siblings, parent_index = stack.pop()
                is_ordinary = children and label not in DROPPED_LABELS
                if is_ordinary or self.should_keep_node(label, children, parent_label, match):
                    derivation[rule_index] = self.intern_rule(label or ROOT, tuple(children))
                    siblings.append(label)
                else:
                    del derivation[rule_index:]
                if not stack:
                    return Segment(derivation, match.end())
                label = parent_label
                children = siblings
                rule_index = parent_index
        remedy = suggest_bracket_escapes(text[offset : offset + 300].partition("\n\n")[0])
        raise InputError(f"missing closing bracket in the tree that starts here{remedy}")

    def validate_opening_bracket(self, depth: int, tree_prefix: str) -> None:
        """Raise InputError if a bracket is too deep, or has no label and is not the outermost."""
        if depth == MAX_DEPTH:
            raise InputError(f"this tree exceeds the depth limit of {MAX_DEPTH}")
        if depth:
            problem = "missing closing bracket, or a bracket with no label, in this tree"
            raise InputError(problem + suggest_bracket_escapes(tree_prefix[-80:]))
        self.unlabelled_root_count += 1

    def should_keep_node(
        self, label: str, children: Sequence[Symbol], parent_label: str, closing: re.Match[str]
    ) -> bool:
        """Return whether an ID, -NONE- or childless node stays in its tree, and count it if not."""
        context = closing.string[max(0, closing.end() - 80) : closing.end()]
        if childless := re.search(CHILDLESS_NODE, context):
            if self.grammar and label:
                return True  # an empty rule
            remedy = suggest_bracket_escapes(context) or "; a word needs no brackets of its own"
            raise InputError(f"{' '.join(childless[0].split())} has no children{remedy}")
        if label == "ID" and children and parent_label:  # only ( (S ...) (ID name) ) is metadata
            return True
        self.dropped_counts[DROPPED_LABELS.get(label, "empty constituent")] += 1
        return False

    def report(self, reporter: Reporter, *, mention_root: bool = True) -> None:
        """Warn about everything that was skipped, dropped or added."""
        if self.skipped_lines:
            lines = format_count(len(self.skipped_lines), "line")
            reporter.warn(f"{self.skipped_lines[0]}: skipped {lines} outside any tree")
        if dropped := [format_count(number, kind) for kind, number in self.dropped_counts.items()]:
            reporter.warn(f"dropped {', '.join(dropped)}")
        if self.dropped_traces:  # one of them may be a word, like *SLASH*
            traces = format_truncated_list(self.dropped_traces, 20)
            reporter.warn(f"read as traces, not as words: {traces}")
        if self.unlabelled_root_count and mention_root:
            brackets = format_count(self.unlabelled_root_count, "unlabelled outer bracket")
            reporter.warn(f"read {brackets} as {ROOT}")


def validate_tree_start(text: str, start: SegmentStart) -> None:
    """Raise InputError unless the segment at `start` begins like a bracketed tree."""
    prefix = text[start.offset : start.offset + 40].partition("\n")[0]
    if prefix[0] in ")]":
        problem = "missing opening bracket, or extra closing bracket, in the tree that starts here"
        context = text[max(0, start.offset - 300) : start.offset + 1]
        raise InputError(problem + suggest_bracket_escapes(context))
    if prefix[0] not in TREE_TOKENS:
        if start.starts_line:
            problem = f"missing bracket, or text before a tree: {prefix!r}"
            raise InputError(f"{problem}; {TREE_SYNTAX_REMEDY}")
        raise InputError(
            f"unexpected {prefix.split()[0]!r} after the tree; remove it, or check the brackets"
        )
    if LIST_LITERAL.match(text, start.offset):
        raise InputError(f"this is a JSON or Python list; {TREE_SYNTAX_REMEDY}")


def validate_tree_numbers(numbers: Sequence[TreeNumber], tree_count: int, file: str) -> None:
    """Raise InputError if the `numbers` before the trees of `file` may be tree counts.

    A numbering is consecutive or restarts at its first number. It can have gaps if it ascends
    over MIN_TREES_FOR_NUMBERING_GAPS trees, or if it has the form of a list, as in "1." or "1)".
    """
    is_list = all(re.match(r"\d+[.)]", number.text) for number in numbers)
    allows_gaps = is_list or len(numbers) >= MIN_TREES_FOR_NUMBERING_GAPS
    problems = []
    for previous, number in pairwise(numbers):
        step = number.value - previous.value
        if not (step == 1 or number.value == numbers[0].value or (allows_gaps and step > 0)):
            problems.append((number.line, f"{number.value:.0f} follows {previous.value:.0f}"))
    if len(numbers) == 1 and tree_count > 1:  # a count of 1 can be omitted
        [number] = numbers
        if number.value > 1 and re.match(r"\d+[:\s]", number.text):
            problems.append((number.line, f"only one tree has a number, {number.value:.0f}"))
    if problems:
        line, problem = problems[0]
        raise InputError(
            f"{format_location(file, line)}: {problem}, so the numbers look like tree counts, "
            "which are not supported; repeat each tree that many times, or delete the numbers"
        )


class TreebankReader(TreeReader):
    """Reads trees for estimation, where a tree count that is ignored would change the result."""

    def read(self, text: str, file: str = "") -> Iterator[TreebankEntry]:
        tree_count = 0
        for entry in super().read(text, file):
            tree_count += 1
            yield entry
        validate_tree_numbers(self.tree_numbers, tree_count, file)


def validate_no_lemmas(entries: Sequence[TreebankEntry]) -> None:
    """Raise InputError if a lemma follows each word, as in (V swim swim) (N Otters otter)."""
    rules = chain.from_iterable(entry.derivation[1:] for entry in entries)
    lexical = (rule for rule in rules if len(rule.nonterminals) < len(rule.rhs))
    sample = list(islice(lexical, LEMMA_SAMPLE_SIZE))
    pairs = [rule for rule in sample if len(rule.rhs) == 2 and not rule.nonterminals]
    repeated_words = []
    for rule in pairs:
        word, lemma = (get_symbol_text(symbol).lower() for symbol in rule.rhs)
        if word == lemma and len(word) > 1 and not re.fullmatch(UNKNOWN_WORD_TOKEN, word):
            repeated_words.append(word)
    # Nearly every tag then has two words, and many words are their own lemma.
    has_lemmas = len(pairs) > 0.9 * len(sample) and len(repeated_words) > 0.2 * len(sample)
    are_tags = len(set(pairs)) > 1 and all(re.fullmatch(COMMON_POS_TAG, rule.lhs) for rule in pairs)
    if has_lemmas and (are_tags or len(set(repeated_words)) > 1):  # (NP bye bye) is no evidence
        location = format_location(entries[0].file, entries[0].line)
        example = " ".join([pairs[0].lhs, *map(get_symbol_text, pairs[0].rhs)])
        raise InputError(
            f"{location}: a lemma seems to follow each word, as in ({example}); remove the lemmas"
        )


def read_trees(
    files: Sequence[SourceFile], reader: TreeReader, reporter: Reporter
) -> list[TreebankEntry]:
    """Return the trees that `reader` finds in `files`, including those with no words."""
    entries: list[TreebankEntry] = []
    files_without_trees = []
    total_length = sum(len(file.text) for file in files)
    read_length = 0
    for name, text in files:
        mean_line_length = len(text) / (text.count("\n") + 1)
        first_index = len(entries)
        for entry in reader.read(text, name):
            entries.append(entry)
            offset = min(len(text), mean_line_length * entry.line)
            reporter.report_progress("Reading", (read_length + offset) / total_length)
        read_length += len(text)
        if not reader.has_trees(entries[first_index:]):
            files_without_trees.append(name)
    names = format_truncated_list(files_without_trees, 3)
    if len(files_without_trees) == len(files):
        raise ParameterError(
            t"{names}: no trees like (S (NP I) (VP eat)); {reader.NO_TREES_REMEDY}"
        )
    validate_no_lemmas(entries)
    reader.report(reporter)
    if files_without_trees:
        reporter.warn(f"no trees in {names}")
    return entries


def add_root(derivation: Derivation) -> Derivation:
    """Return `derivation` with ROOT as its root."""
    root = derivation[0].lhs
    return derivation if root == ROOT else [Rule(ROOT, (root,)), *derivation]


def parse_treebank(
    files: Sequence[SourceFile], reporter: Reporter, *, strip_tags: bool
) -> list[TreebankEntry]:
    """Return the trees of `files` for estimation: each has words, and all have the same root."""
    entries = read_trees(files, TreebankReader(strip_tags=strip_tags), reporter)
    entries = [entry for entry in entries if entry.derivation]
    roots = Counter(entry.derivation[0].lhs for entry in entries)
    if len(roots) == 1:
        return entries
    trees = format_count(len(entries) - roots[ROOT], "tree")
    labels = format_truncated_list(roots, 5)
    reporter.warn(f"added {ROOT} above {trees}, because the root labels differ: {labels}")
    return map_treebank(entries, add_root)


def parse_treebank_text(text: str, *, strip_tags: bool = False) -> list[TreebankEntry]:
    """Return the trees in the string `text`."""
    return parse_treebank([SourceFile("text", text)], NULL_REPORTER, strip_tags=strip_tags)


def find_default_treebank() -> str:
    """Return the path of the default treebank, in an installation or a clone."""
    script_directory = os.path.dirname(os.path.realpath(__file__))
    for directory in ("pcfg_corpora", "corpora"):
        path = os.path.join(script_directory, directory, "treebank.mrg")
        if os.path.isfile(path):
            return path
    raise ParameterError(
        t"cannot find corpora/treebank.mrg beside the script; give {Parameter.PATHS}"
    )


def read_tree_files(
    paths: Sequence[FilePath], encoding: str, reporter: Reporter
) -> list[SourceFile]:
    """Return the files of `paths`. Raise InputError if a path is a bracketed tree instead."""
    for path in map(os.fsdecode, paths):
        if re.fullmatch(TREE_ARGUMENT, path) and not os.path.exists(path) and not glob(path):
            excerpt = textwrap.shorten(path, 40, placeholder=" ...")
            raise InputError(f"{excerpt} is not a file; save the tree in a file, and give its name")
    return read_files(paths, encoding, reporter)


def read_treebank(
    *paths: FilePath | Iterable[FilePath],
    strip_tags: bool = False,
    encoding: str = "utf-8",
    reporter: Reporter = NULL_REPORTER,
) -> list[TreebankEntry]:
    """Return the trees in `paths`: files, directories or patterns. The default is treebank.mrg.

    `strip_tags` removes function tags. Raise InputError if a file is unreadable or malformed.
    """
    flat_paths: list[FilePath] = []
    for path in paths or [find_default_treebank()]:
        if isinstance(path, (str, os.PathLike)):
            flat_paths.append(path)
        else:
            flat_paths.extend(path)
    files = read_tree_files(flat_paths, encoding, reporter)
    return parse_treebank(files, reporter, strip_tags=strip_tags)


# ---- Reading a parser's output -------------------------------------------------------

FAILURE_LINE = r"(?i)none|null|nil|n/?a|nan|0|-|-inf|\[\]|fail(ed|ure)?|no parses?( found)?[.!]?"


def find_wordless_tree_end(text: str, offset: int) -> int | None:
    """Return the end offset of a tree at `offset` that has no words, such as ( (None))."""
    if text[offset] not in TREE_TOKENS:
        return None
    depth = 0
    for match in TREE_TOKENS[text[offset]].finditer(text, offset):
        label, word, closing_bracket = match.groups()
        if word:
            break
        if label is not None:
            depth += 1
        if closing_bracket:
            depth -= 1
        if depth == 0:
            return match.end()
    return None


class CandidateReader(TreeReader):
    """Reads a parser's output into `entries`: its trees, and the lines that can mark failures."""

    NO_TREES_REMEDY = "if every parse failed, write ()"

    def __init__(self, gold: Iterable[EvaluationTree], *, strip_tags: bool):
        super().__init__(strip_tags=strip_tags)
        self.gold_yields = {" ".join(tree.words): tree.words for tree in gold}
        self.entries: list[CandidateEntry] = []
        self.next_line = 1  # after the last segment
        self.follows_title = False
        self.has_multiline_trees = False

    def has_trees(self, entries: Sequence[TreebankEntry]) -> bool:
        return bool(entries)

    def find_traces(self, text: str) -> set[str]:
        traces = super().find_traces(text)
        return {trace for trace in traces if not re.fullmatch(UNKNOWN_WORD_TOKEN, trace)}  # *UNK*

    def read(self, text: str, file: str = "") -> Iterator[TreebankEntry]:
        self.next_line = 1
        self.follows_title = False
        yield from super().read(text, file)
        self.add_blank_lines(EntryKind.SPACING, end_line=normalize_text(text).count("\n") + 1)

    def read_segment(self, text: str, start: SegmentStart) -> Segment:
        offset = start.offset
        line = text[offset : find_line_end(text, offset)].rstrip() if start.starts_line else ""
        non_tree = NON_TREE_SEGMENT.match(text, offset)
        can_be_tree = not start.is_title and (not non_tree or non_tree["empty_tree"])
        entry = None
        if line and (line in self.gold_yields or re.fullmatch(FAILURE_LINE, line)):
            segment = self.skip_line(text, start)
            tree = EvaluationTree([], self.gold_yields.get(line, []), self.file, start.line)
            entry = CandidateEntry(EntryKind.FAILURE_LINE, tree)
        elif can_be_tree and (end_offset := find_wordless_tree_end(text, offset)):
            segment = Segment([], end_offset)
        else:
            segment = super().read_segment(text, start)
        line_count = 1 + text.count("\n", offset, segment.end_offset)
        if segment.derivation is not None:
            [tree] = attach_yields([TreebankEntry(segment.derivation, self.file, start.line)])
            entry = CandidateEntry(EntryKind.TREE, tree)
            self.has_multiline_trees |= line_count > 1
        is_spacing = self.follows_title or not entry
        self.add_blank_lines(EntryKind.SPACING if is_spacing else EntryKind.BLANK_LINE, start.line)
        if entry:
            self.entries.append(entry)
        self.follows_title = start.starts_line and not entry
        self.next_line = start.line + line_count
        return segment

    def add_blank_lines(self, kind: EntryKind, end_line: int) -> None:
        """Append an entry of `kind` for each line between the last segment and `end_line`."""
        for line in range(self.next_line, end_line):
            self.entries.append(CandidateEntry(kind, EvaluationTree([], [], self.file, line)))


def read_candidates(
    files: Sequence[SourceFile],
    gold: Iterable[EvaluationTree],
    reporter: Reporter,
    *,
    strip_tags: bool,
) -> list[CandidateEntry]:
    """Return the entries of `files`, which hold a parser's output for the `gold` sentences."""
    reader = CandidateReader(gold, strip_tags=strip_tags)
    read_trees(files, reader, reporter)
    if reader.has_multiline_trees:  # blank lines then separate the trees
        return [entry for entry in reader.entries if entry.kind > EntryKind.BLANK_LINE]
    return reader.entries


# ---- Reading grammars: layouts and statements ----------------------------------------
#
# One reader handles every notation. GrammarReader, at the end of these sections, runs the stages:
#
#     text -> GrammarSource    detect the layout, and split each line at its left-hand side
#          -> TokenizedRule    split the alternatives into tokens, and separate the weights
#          -> ParsedRule       classify each token as a terminal or a nonterminal
#          -> Diagnostic       check for other notations and for typos
#          -> Grammar          add up the weights, and check their sums
#
# The patterns are strings, which `re` compiles on first use: most runs read no grammar file.

ARROW = r"(?:--?>|==?>|::=|[–—−]>|[−=]?[→⟶⇒]|[\uf0ae\uf0e0])"  # also as Word or a PDF has it
ARROW_PATTERN = re.compile(ARROW)
NUMBER = r"[-+−]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
WEIGHT = rf"{NUMBER}(?:/\d+|,\d+(?:[eE][-+]?\d+)?|%)?"  # meant as a weight, valid or not
RULE_PREFIX = (
    rf"(?:\[[^\[\]]*\]\s*|\(?{WEIGHT}\)?\s+)"  # a weight or number before a rule: [.5], (1)
)
UNQUOTED_SYMBOL = r"(?:\\\S|[^\s#])+"
RULE_SYNTAX_REMEDY = "write rules like S -> NP VP [1.0]"
ONE_RULE_PER_LINE_REMEDY = "more than one arrow; write one rule per line"
ALL_OR_NO_WEIGHTS_REMEDY = "give one for every rule, or for none"
PIPE_REMEDY = "; if | is a terminal, quote it: '|'"
HASH_REMEDY = "write \\# for each # that is a symbol"


class Layout(Enum):
    """How a grammar file writes its rules. The value describes it in an error message."""

    ARROW = "one nonterminal and then an arrow"  # N -> otters
    WEIGHT_FIRST = "a weight first and no arrow"  # 3 N otters
    WEIGHT_LAST = "a weight last and no arrow"  # N otters 0.75
    SYMBOLS_ONLY = "a nonterminal, its right-hand side and no arrow"  # N otters


# Each pattern matches a line up to its right-hand side, and captures `prefix` and `lhs`.
LHS_PATTERNS = {
    Layout.ARROW: rf"""(?x) \s* (?P<prefix>{RULE_PREFIX})??
        (?! [\s\[|] | %start\s )
        (?! \# (?!\s+{ARROW}\s+['"]?\#) )             # not a comment, but Penn's rule # -> #
        (?P<lhs> \S+(?=\s+{ARROW}) | -\w+- | \S*? )   # a spaced arrow has priority
        \s* {ARROW}
    """,
    Layout.WEIGHT_FIRST: rf"\s*(?P<prefix>{RULE_PREFIX})(?P<lhs>{UNQUOTED_SYMBOL})",
    Layout.WEIGHT_LAST: rf"""(?x) \s* (?P<prefix>) (?!\|) (?P<lhs>{UNQUOTED_SYMBOL})
        (?= \s (?: [^\#] | (?<=[\\'"])\# )*           # symbols, up to any comment
            \s [(\[]?{WEIGHT}[)\]]? \s* (?:\#|$) )
    """,
    Layout.SYMBOLS_ONLY: rf"\s*(?P<prefix>)(?![|(\[%]|//)(?P<lhs>{UNQUOTED_SYMBOL})(?=\s+[^\s#])",
}
PROBABILITY_EQUATION = rf"(?m)^[ \t]*[Ppq]\((\S+? *{ARROW}.*)\) *= *({WEIGHT}) *$"  # P(N -> a) = 1
START_DIRECTIVE = r"(?i)%\s*start\s+((?:\\.|[^\s#])+)\s*(?:#.*)?"  # %start S
START_IN_TITLE = r"(?i).*\bstart(?: state| symbol)?\s*[=:]\s*(\S+?)\)?"  # (start state = S)
START_SYMBOL_LINE = rf"\s*(\S+?)(?:\s*;\s*{NUMBER})?\s*"  # TOP, or TOP ; 1.0
HEADING = r"(?i)\W*|.*:|\W*(?:grammar|lexi\w+|rules|syntax|vocabulary)\b.*"  # -----, Nouns:
CONVENTIONAL_ROOTS = (ROOT, "TOP", "START")
CONVENTIONAL_STARTS = (*CONVENTIONAL_ROOTS, "S")
RULE_NUMBER = r"\(?(\d{1,9})[.)]?\s+"  # 1. or (1) or 1
LIST_NUMBER = r"\d+[.)]\s+"  # 1. or 1), which is never a weight
LITERAL_TEXT = r"""\\\S|(?<!\w)'[^']*'|"[^"]*\""""  # where # and | have no function: \# or '#'

# A line as format_grammar_file writes it.
SERIALIZED_LINE = r"""(?x)
      \S+ \s ->                                                    # N ->
      (?: [^|]*                                                    # one alternative: no |,
        | (?: \s (?: '[^']*' | "[^"]*" | \$"(?:\\.|[^"\\])*"       # or | only in quotes
                   | (?!['"]|\$") (?:\\\S|[^\s|\\])+ ) )* )        # and after a backslash
      \s \[ \d+\.\d+ \] \s*                                        # [0.5]
    | \s* (?:\#.*)?                                                # or else no rule
"""


class GrammarSyntaxError(ParameterError):
    """An error at a `line` of a grammar file. GrammarReader adds the location to the message."""

    def __init__(self, line: int, message: Message):
        super().__init__(message)
        self.line = line


class SourceLine(NamedTuple):
    """The text of a logical line of a grammar file, or of a part of it."""

    number: int
    text: str


type LhsMatch = re.Match[str] | None  # of a line against one of LHS_PATTERNS


class Statement(NamedTuple):
    """A left-hand side, any weight or number before it, and the text of its alternatives."""

    lhs: str
    prefix: str
    rhs_lines: list[SourceLine]


class GrammarSource(NamedTuple):
    """The layout of a grammar file, and its statements before tokenisation."""

    layout: Layout
    statements: list[Statement]
    nonterminals: set[str]  # the left-hand sides, still with any backslash escapes
    declared_start: str | None
    is_serialized: bool  # by format_grammar_file, which quotes every terminal

    @property
    def has_arrows(self) -> bool:
        """Whether rules have arrows. Only then does | separate alternatives."""
        return self.layout is Layout.ARROW


def unescape_symbol(token: str) -> str:
    """Return `token` without backslash escapes. Those of Penn's slash and asterisk stay."""
    return re.sub(r"\\([^\w/*])", r"\1", token) if "\\" in token else token


def ends_with_continuation(text: str, character: str) -> bool:
    """Return whether `text` ends in `character`, outside any comment or quotes."""
    if not text.rstrip().endswith(character):  # much faster than the pattern
        return False
    syntax = re.sub(LITERAL_TEXT, "x", text).rstrip()
    return syntax.endswith(character) and "#" not in syntax


def rewrite_equation(match: re.Match[str]) -> str:
    """Return the `match` of  P(N -> cat) = 0.5  as  N -> cat 0.5"""
    rule, weight = match.groups()
    return f"{rule} ({weight})" if rule.endswith(",") else f"{rule} {weight}"  # not a delimiter


def split_logical_lines(text: str) -> list[SourceLine]:
    """Return the lines of `text`, joined where one ends in a backslash."""
    physical_lines = [*re.sub(PROBABILITY_EQUATION, rewrite_equation, text).split("\n"), ""]
    lines = []
    continued_text = ""
    for number, line in enumerate(physical_lines, 1):
        if not continued_text:
            first_number = number
        if "\\" in line and ends_with_continuation(line, "\\"):
            continued_text += line.rstrip().removesuffix("\\") + "\n"
        else:
            lines.append(SourceLine(first_number, continued_text + line))
            continued_text = ""
    return lines


def match_arrowless_layout(
    layout: Layout, lines: Sequence[SourceLine], arrow_matches: Sequence[LhsMatch]
) -> list[LhsMatch]:
    """Match `lines` against `layout`, in which an arrow can only be a last symbol: 1 Op ->"""
    pattern = re.compile(LHS_PATTERNS[layout])
    matches = []
    for line, arrow_match in zip(lines, arrow_matches, strict=True):
        is_arrow_rule = arrow_match and line.text[arrow_match.end() :].strip()
        matches.append(None if is_arrow_rule else pattern.match(line.text))
    return matches


def exclude_headings(matches: Sequence[LhsMatch]) -> list[LhsMatch]:
    """Return SYMBOLS_ONLY `matches` with None for each heading, such as "Lexical rules"."""
    rhs_symbols = {*match.string.split()[1:] for match in matches if match}
    kept: list[LhsMatch] = []
    for match in matches:
        is_unused = match and match["lhs"] not in rhs_symbols
        is_heading = match and is_unused and re.fullmatch(HEADING, match.string.strip())
        kept.append(None if is_heading else match)
    return kept


def is_plausible_grammar(matches: Sequence[re.Match[str]]) -> bool:
    """Return whether SYMBOLS_ONLY `matches` are rules, rather than prose or a word list."""
    nonterminals = {match["lhs"] for match in matches}
    all_rhs = [match.string.partition("#")[0].split()[1:] for match in matches]
    if any(match["lhs"] in CONVENTIONAL_STARTS for match in matches[:2]):  # after any title
        return any(symbol in nonterminals for rhs in all_rhs for symbol in rhs)
    phrasal_count = sum(len(rhs) > 1 and nonterminals.issuperset(rhs) for rhs in all_rhs)
    unary_count = sum(len(rhs) == 1 for rhs in all_rhs)
    return phrasal_count > 0 and unary_count > 0 and phrasal_count + unary_count > len(all_rhs) / 2


def count_matches(matches: list[LhsMatch]) -> int:
    """Return the number of `matches` that are not None."""
    return len(matches) - matches.count(None)


def detect_layout(lines: Sequence[SourceLine]) -> tuple[Layout, list[LhsMatch]]:
    """Return the first layout that matches most `lines`, or else the best, with its matches."""
    half_line_count = sum(1 for line in lines if line.text.strip()) / 2
    arrow_lhs = re.compile(LHS_PATTERNS[Layout.ARROW])
    arrows = [arrow_lhs.match(text) if ARROW_PATTERN.search(text) else None for _, text in lines]
    best_layout = Layout.ARROW
    best_matches = arrows
    for layout in (Layout.WEIGHT_FIRST, Layout.WEIGHT_LAST, Layout.SYMBOLS_ONLY):
        best_count = count_matches(best_matches)
        if best_count > half_line_count:
            break
        matches = match_arrowless_layout(layout, lines, arrows)
        is_better = count_matches(matches) > best_count
        if layout is Layout.SYMBOLS_ONLY:  # almost any text matches, so it needs more evidence
            matches = exclude_headings(matches)
            has_enough_matches = count_matches(matches) >= 2 * best_count
            is_better = has_enough_matches and is_plausible_grammar([*filter(None, matches)])
        if is_better:
            best_layout = layout
            best_matches = matches
    return best_layout, best_matches


def group_statements(
    lines: Sequence[SourceLine], matches: Sequence[LhsMatch], layout: Layout
) -> tuple[list[Statement], list[SourceLine]]:
    """Return the statements in `lines`, and the other lines that are not blank or comments."""
    has_arrows = layout is Layout.ARROW
    statements: list[Statement] = []
    other_lines = []
    is_continued = False  # the previous line ends in |
    for line, match in zip(lines, matches, strict=True):
        text = line.text.lstrip()
        if match and not statements and re.fullmatch(START_SYMBOL_LINE, text) and " ;" in text:
            match = None  # TOP ; 1.0 declares the start symbol
        if match and (match["lhs"] or statements):
            lhs = match["lhs"] or statements[-1].lhs  # a line can start with the arrow
            rhs = SourceLine(line.number, line.text[match.end() :])
            statements.append(Statement(lhs, match["prefix"] or "", [rhs]))
            is_continued = has_arrows and "|" in rhs.text and ends_with_continuation(rhs.text, "|")
        elif is_continued or (statements and has_arrows and text.startswith("|")):
            statements[-1].rhs_lines.append(line)
            is_continued = ends_with_continuation(text, "|")
        elif text and not text.startswith("#"):
            other_lines.append(line)
    return statements, other_lines


def are_rules_numbered(statements: Sequence[Statement], layout: Layout) -> bool:
    """Return whether the prefixes of `statements` are rule numbers rather than weights."""
    prefixes = [statement.prefix for statement in statements]
    if all(map(re.compile(LIST_NUMBER).fullmatch, prefixes)):
        return True
    if len(set(prefixes)) <= len(prefixes) / 2 or not all(
        map(re.compile(RULE_NUMBER).fullmatch, prefixes)
    ):
        return False
    numbers = [int(prefix.strip().strip("(.)")) for prefix in prefixes]
    differences = Counter(second - first for first, second in pairwise(numbers))
    if re.fullmatch(LIST_NUMBER, prefixes[0]):  # a list with a typo, which can start at any number
        return differences[1] > len(numbers) / 3
    min_length = 4 if layout is Layout.ARROW else 10  # a shorter sequence could be weights
    if "(" in prefixes[0]:
        min_length = 2
    return numbers[0] == 1 and set(differences) <= {0, 1} and differences[1] >= min_length - 1


def find_declared_start(
    text: str, nonterminals: Collection[str], *, precedes_rules: bool
) -> str | None:
    """Return the start symbol that the non-rule line `text` declares, or None."""
    match = re.fullmatch(START_SYMBOL_LINE, text)
    if not (match and precedes_rules and match[1] in nonterminals):
        match = re.fullmatch(START_DIRECTIVE, text) or re.fullmatch(START_IN_TITLE, text)
    return unescape_symbol(match[1]) if match else None


def is_heading(text: str, nonterminals: set[str], *, precedes_rules: bool) -> bool:
    """Return whether the non-rule line `text` is a title or heading, not a malformed rule."""
    if text.startswith(("%", "//")):
        return True
    if ARROW_PATTERN.search(text):
        return False
    can_be_title = precedes_rules and nonterminals.isdisjoint(text.split())
    return can_be_title or bool(re.fullmatch(HEADING, text))


def is_serialized_grammar(text: str, *, has_header: bool) -> bool:
    """Return whether format_grammar_file wrote `text`. With no header, every line must match."""
    if not text.startswith("%start"):
        return False
    return has_header or all(map(re.compile(SERIALIZED_LINE).fullmatch, text.split("\n")[1:]))


# ---- Reading grammars: tokens and weights --------------------------------------------

QUOTED = (
    r'\$"(?:\\.|[^"\\\n])*"'  # a JSON string: $"a'b\"c"
    r"""|'[^'\n]*'|"[^"\n]*\""""  # 'dog' or "o'er"
    r"|(?:[‘’].+?[‘’]|[“”].+?[“”])(?![^\s|\[])"  # ‘dog’, or ’dog’ as Word may convert it
)
# Among unquoted terminals a quote can be an apostrophe, as in  's | dogs'  and  ''. So there, a
# quoted string ends a token, and is one character or else has no | and no space at either end.
UNAMBIGUOUSLY_QUOTED = r"""(?x: \$? (?P<quote>['"‘“])
    (?: (?!(?P=quote)). | (?!\s) (?: (?!(?P=quote)(?<!\\")) [^|\n] )+? (?<!\s) )
    (?: (?P=quote) | [’”] ) (?![^\s|\[(;:\#]) )"""
QUOTE_PREFIXES = ("'", '"', "‘", "’", "“", "”", '$"')
SYMBOL_IN_ALTERNATIVE = r"(?:\\\S|[^\s|\[\]\\#])+"
BRACKETED_TEXT = r"\[[^\[\]|]*\]"
BRACKETED_NUMBER = rf"\[\s*{NUMBER}"  # [.5], but not the terminal [...]
ELLIPSIS_TOKENS = (["..."], ["…"])
EPSILON_TOKENS = (["ε"], ["ϵ"])


class WeightSuffix(Enum):
    """How a weight without square brackets ends a rule."""

    SEMICOLON = auto()  # otters ; .75
    COLON = auto()  # otters : .75
    LAST_TOKEN = auto()  # otters .75 or otters(.75), but not the terminals of D -> 4 | 7
    COMMENT = auto()  # otters # .75
    COMMA = auto()  # otters, .75 or otters,.75, but not the decimal comma of 0,75


COMMENT_WEIGHT = rf"#\s*{WEIGHT}(?![^\s|])"
WEIGHT_SUFFIX_PATTERNS = {  # for the tokens of a rule, joined by line feeds
    WeightSuffix.SEMICOLON: rf"(?<=\S)\n?;\n?{WEIGHT}\Z",
    WeightSuffix.COLON: rf"(?<=\S)\n?:\n?{WEIGHT}\Z",
    WeightSuffix.LAST_TOKEN: rf"(?:(?:^(?!\d+\Z)|\n)[(\[]?|\(){WEIGHT}[)\]]?\Z",
    WeightSuffix.COMMA: rf"(?:(?<=\S)\n?,\n|(?<=[^\d\s]),(?=\d*[.,])){WEIGHT}\Z",
}


class TokenizedRule(NamedTuple):
    """One alternative of a statement, before terminals and nonterminals are distinguished."""

    line: int
    lhs: str
    tokens: list[str]
    weight: str | None  # with its delimiters, as in [.5] or ;.5
    comment: str


def split_alternatives(
    statement: Statement, source: GrammarSource, token_pattern: re.Pattern[str]
) -> list[tuple[int, list[str]]]:
    """Return the line number and the tokens of each alternative of `statement`."""
    alternatives: list[tuple[int, list[str]]] = [(statement.rhs_lines[0].number, [])]
    for line_number, text in statement.rhs_lines:
        offset = 0
        while match := token_pattern.search(text, offset):
            # A name such as S|<V-N> is one token if it has rules.
            token = match["unsplit"] if match["unsplit"] in source.nonterminals else match[0]
            offset = match.start() + len(token)
            if token == "|" and source.has_arrows:
                alternatives.append((line_number, []))
            else:
                alternatives[-1][1].append(token)
    return alternatives


def build_tokenized_rule(
    line: int, lhs: str, prefix: str, tokens: list[str], source: GrammarSource
) -> TokenizedRule:
    """Return an alternative, with any comment and bracketed weight taken out of its `tokens`."""
    weight = prefix or None
    symbols = []
    comment = ""
    for token in tokens:
        if token[0] not in "#[" or token in source.nonterminals:
            symbols.append(token)
        elif token[0] == "#":
            comment = token.strip()
        elif source.has_arrows and not weight and re.match(BRACKETED_NUMBER, token):
            weight = token
        else:
            symbols.append(token)
    return TokenizedRule(line, lhs, symbols, weight, comment)


def tokenize_rules(source: GrammarSource, *, are_terminals_quoted: bool) -> list[TokenizedRule]:
    """Return every alternative of `source` as tokens and a weight."""
    patterns = [QUOTED if are_terminals_quoted else UNAMBIGUOUSLY_QUOTED]
    patterns += [BRACKETED_TEXT, SYMBOL_IN_ALTERNATIVE] if source.has_arrows else [UNQUOTED_SYMBOL]
    token_pattern = re.compile(rf"(?=(?P<unsplit>\S{{1,999}}))(?:{'|'.join(patterns)}|#.*|\S)")
    rules = []
    for statement in source.statements:
        prefix = statement.prefix
        for line, tokens in split_alternatives(statement, source, token_pattern):
            rules.append(build_tokenized_rule(line, statement.lhs, prefix, tokens, source))
            prefix = ""  # it is the weight of the first alternative only
    return extract_suffix_weights(remove_commas_before_brackets(rules, source), source)


def remove_commas_before_brackets(
    rules: list[TokenizedRule], source: GrammarSource
) -> list[TokenizedRule]:
    """Return `rules` without their final commas, if all have one, as in  N -> otters, [0.7]"""
    if len(rules) == 1 or source.statements[0].prefix:
        return rules
    stripped_rules = []
    for rule in rules:
        if not (rule.weight and "".join(rule.tokens)[1:].endswith(",")):
            return rules
        tokens = [*rule.tokens[:-1], rule.tokens[-1].removesuffix(",")]
        stripped_rules.append(rule._replace(tokens=[token for token in tokens if token]))
    return stripped_rules


def split_weight_suffix(
    rules: Sequence[TokenizedRule], suffix: WeightSuffix
) -> list[TokenizedRule] | None:
    """Return `rules` with their weights separated, or None unless all of them have `suffix`."""
    pattern = WEIGHT_SUFFIX_PATTERNS.get(suffix)
    weighted_rules = []
    for line, lhs, tokens, _, comment in rules:
        if not pattern:
            match = re.match(COMMENT_WEIGHT, comment)
        elif match := re.search(pattern, "\n".join(tokens)):
            tokens = [token for token in match.string[: match.start()].split("\n") if token]
        if not match:
            return None
        weight = match[0].lstrip().removeprefix(",")
        weighted_rules.append(TokenizedRule(line, lhs, tokens, weight, comment))
    return weighted_rules


def is_ellipsis(rule: TokenizedRule, source: GrammarSource) -> bool:
    """Return whether `rule` is the "..." that stands for omitted rules in a handout."""
    has_ellipsis = rule.tokens in ELLIPSIS_TOKENS and rule.tokens[0] not in source.nonterminals
    return has_ellipsis and not rule.weight and not re.match(COMMENT_WEIGHT, rule.comment)


def extract_suffix_weights(
    rules: list[TokenizedRule], source: GrammarSource
) -> list[TokenizedRule]:
    """Separate the weight at the end of each rule. Return `rules` unchanged unless all get one.

    The lexical rules must all have the same kind of suffix, and so must the other rules.
    """
    complete_rules = [rule for rule in rules if not is_ellipsis(rule, source)]
    suffixes = list(WeightSuffix)
    suffixes.remove(WeightSuffix.COMMA)
    # A terminal can end in a comma, so that is a delimiter only if every rule has it.
    is_unweighted = not any(rule.weight for rule in complete_rules)
    if (
        is_unweighted
        and len(complete_rules) > 1
        and split_weight_suffix(complete_rules, WeightSuffix.COMMA)
    ):
        suffixes = [WeightSuffix.COMMA]
    indices_by_kind = defaultdict(list)
    for index, rule in enumerate(rules):
        if not rule.weight and not is_ellipsis(rule, source):
            is_lexical = source.nonterminals.isdisjoint(rule.tokens)
            indices_by_kind[is_lexical].append(index)
    result = rules[:]
    for indices in indices_by_kind.values():
        group = [rules[index] for index in indices]
        weighted_group = next(filter(None, (split_weight_suffix(group, s) for s in suffixes)), None)
        if not weighted_group:
            return rules
        for index, rule in zip(indices, weighted_group, strict=True):
            result[index] = rule
    return result


# ---- Reading grammars: terminals, nonterminals and the start symbol ------------------

EMPTY_TERMINAL = Word("")  # NLTK writes an empty right-hand side as ''
INVALID_TERMINAL_CHARACTER = "[\0-\x08\n-\x1f\ud800-\udfff]"


class ParsedRule(NamedTuple):
    """A rule of a grammar file, with its line number and the text of its weight."""

    line: int
    rule: Rule
    weight: str | None
    undefined_symbols: list[str]  # unquoted and no rule's lhs: terminals, unless those are quoted


def infer_quoting(rules: Sequence[TokenizedRule], undefined_tokens: set[str]) -> bool:
    """Return whether a file quotes all its terminals, so that any unquoted symbol is a nonterminal.

    The tokens that are not the lhs of a rule vote, and a tie means unquoted terminals:

        'dog'        2 for quoted
        'USA', '#'   1 for quoted, as it may need quotes in either kind of file
        dog          2 for unquoted
        V            starts like a nonterminal, and may be one whose rules are missing. It has
                     1 for unquoted if it is the only symbol of some rule, and otherwise none.
    """
    quoted = [t[1:-1] for t in undefined_tokens if len(t) > 2 and re.fullmatch(QUOTED, t)]
    quoted_lower_case = [word for word in quoted if word.isalpha() and word.islower()]
    unquoted = {
        token
        for token in undefined_tokens
        if not token.startswith(QUOTE_PREFIXES) and not token.endswith(QUOTE_PREFIXES)
    }
    lhs_letter_class = unicodedata.category(rules[0].lhs[0])  # such as upper case
    ambiguous = {token for token in unquoted if unicodedata.category(token[0]) == lhs_letter_class}
    only_symbols = {rule.tokens[0] for rule in rules if len(rule.tokens) == 1}
    quoted_votes = len(quoted) + len(quoted_lower_case)
    unquoted_votes = 2 * len(unquoted - ambiguous) + len(ambiguous & only_symbols)
    return not unquoted or quoted_votes > unquoted_votes


def unquote_terminal(token: str) -> Word:
    """Return the terminal in quotes, or in a JSON string after $. Raise InputError if invalid."""
    if not re.fullmatch(QUOTED, token):
        raise InputError(f"unmatched {token[0]} in {token}; close the quotes")
    if token[0] != "$":
        return Word(token[1:-1])
    with suppress(ValueError):
        text = json.loads(token[1:])
        if not re.search(INVALID_TERMINAL_CHARACTER, text):
            return Word(text)
    raise InputError(f"invalid terminal {token}; expected a JSON string of printable characters")


def classify_symbols(
    rules: Sequence[TokenizedRule], source: GrammarSource, *, are_terminals_quoted: bool
) -> list[ParsedRule]:
    """Return `rules` parsed. An undefined symbol is a terminal, unless `are_terminals_quoted`."""
    nonterminals = set(map(unescape_symbol, source.nonterminals))
    rule_counts = Counter(rule.lhs for rule in rules)
    undefined_tokens = set()

    @cache
    def classify_token(token: str) -> Symbol:
        has_quote = token.startswith(QUOTE_PREFIXES) and token not in source.nonterminals
        if has_quote and (are_terminals_quoted or re.fullmatch(UNAMBIGUOUSLY_QUOTED, token)):
            return unquote_terminal(token)
        name = unescape_symbol(token)
        if name not in nonterminals:
            undefined_tokens.add(token)
        return name if are_terminals_quoted or name in nonterminals else Word(name)

    parsed_rules = []
    for line, lhs, tokens, weight, _ in rules:
        if tokens in EPSILON_TOKENS and tokens[0] not in nonterminals:
            tokens = []
        try:
            rhs = tuple(map(classify_token, tokens))
        except InputError as error:
            raise GrammarSyntaxError(line, str(error)) from None
        if EMPTY_TERMINAL in rhs:
            rhs = tuple(symbol for symbol in rhs if symbol != EMPTY_TERMINAL)
        is_self_loop = tokens == [lhs] and not are_terminals_quoted
        if is_self_loop and (rule_counts[lhs] == 1 or not lhs[0].isalpha()):
            rhs = (Word(unescape_symbol(lhs)),)  # a tag that is spelled like its word:  . -> .
        undefined = [token for token in tokens if token in undefined_tokens]
        parsed_rules.append(ParsedRule(line, Rule(unescape_symbol(lhs), rhs), weight, undefined))
    return parsed_rules


def choose_start_symbol(successors: Graph) -> str:
    """Return the candidate that reaches the most nonterminals; the first of them in a tie.

    The candidates are the conventional start symbols and the first lhs; or, if the grammar has
    no conventional one, all the nonterminals.
    """
    candidates = [symbol for symbol in CONVENTIONAL_STARTS if symbol in successors]
    if candidates:
        candidates.append(next(iter(successors)))
    else:  # a symbol that another reaches cannot win, and one pass in each direction removes it
        candidates = list(successors)
        for _ in range(2):
            visited: set[str] = set()
            candidates = [c for c in candidates if list_reachable(successors, c, visited)][::-1]
    return max(candidates, key=lambda symbol: len(list_reachable(successors, symbol)))


def find_first_line(rules: Iterable[ParsedRule], lhs: str) -> int:
    """Return the line number of the first of `rules` for `lhs`."""
    return next(parsed.line for parsed in rules if parsed.rule.lhs == lhs)


# ---- Reading grammars: checks --------------------------------------------------------
#
# Whatever the earlier stages did not recognise has become an undefined symbol. Evidence of another
# notation, or of an almost certain typo, is an error. An ambiguous symbol is a warning.

PROBABILITY = r"(?:0?\.\d+|1\.0+|0,\d+|1,(?!000\b)0+)"  # 0.5 or 0,5, but not 1,000
DECIMAL_WEIGHT = rf"[#(]?\s*{PROBABILITY}\)?"  # 0.5, (.5) or # 1.0
FINAL_WEIGHT = rf"[\s#\[(;:]{WEIGHT}[)\]]?\Z"
DELIMITED_PROBABILITY = rf"\W?(\w=)?{PROBABILITY}\W?"  # 0.5, {.5} or p=0.5
ATTACHED_PROBABILITY = r".+(?:[:;,=/@]\W?[01]?\.|[:;=/@]\W?0,)\d+\W?"  # otters=0.5
COUNT_FILE_FIELD = rf"{NUMBER}|NONTERMINAL|UNARYRULE|BINARYRULE|WORDTAG"  # Collins's
UNSUPPORTED_LHS = r"\|\|\||\(\w+"  # the ||| of translation grammars, or Lisp's (S
UNSUPPORTED_SYMBOL = r"\|\|\||//.*|/\*.*"  # the same |||, or a C comment
COMMON_ARROW = "->|→|::="
SUM_REMEDY = (
    t"use {Parameter.AS_GIVEN} to keep the numbers unchanged, "
    t"or {Parameter.NORMALIZE} to rescale them"
)


class Severity(Enum):
    """Whether a diagnostic stops the grammar from loading."""

    ERROR = auto()
    WARNING = auto()


class Diagnostic(NamedTuple):
    """The finding of a check at a line of a grammar file."""

    severity: Severity
    line: int
    message: Message


def suggest_quoting(symbol: str) -> str:
    """Return the remedy that makes `symbol` a terminal."""
    return f"if it is a terminal, quote it: {Word(unescape_symbol(symbol))}"


def check_digit_terminals(rules: Sequence[TokenizedRule]) -> Iterator[Diagnostic]:
    """Report an unquoted 0 that could be a terminal or a weight, as in  S -> 0 S 1 | 1 0"""
    if all(rule.weight in ("0", "1") for rule in rules):
        for rule in rules:
            if rule.weight == "0" or "0" in rule.tokens:
                message = f"0 could be a terminal or a weight; {suggest_quoting('0')}"
                yield Diagnostic(Severity.ERROR, rule.line, message)


def check_commented_alternatives(rules: Sequence[TokenizedRule]) -> Iterator[Diagnostic]:
    """Report alternatives inside a comment, as in  N -> otters # .7 | herons # .3"""
    for rule in rules:
        if "|" in rule.comment and re.match(COMMENT_WEIGHT, rule.comment):
            problem = "the | after this # weight is inside a comment; write one rule per line"
            yield Diagnostic(Severity.ERROR, rule.line, f"{problem}, and {HASH_REMEDY}")


def find_unweighted_rules(rules: Sequence[TokenizedRule]) -> list[TokenizedRule]:
    """Return the `rules` with neither a weight nor a final number that could be one.

    If most rules have a number in their comment, the comment is tested instead.
    """
    rules_without_weight = [rule for rule in rules if not rule.weight]
    without_comment_weight = [
        rule for rule in rules_without_weight if not re.match(COMMENT_WEIGHT, rule.comment)
    ]
    if len(rules_without_weight) - len(without_comment_weight) > len(rules) / 2:
        return without_comment_weight
    return [
        rule
        for rule in rules_without_weight
        if not re.search(FINAL_WEIGHT, " ".join(rule.tokens[-2:]))
    ]


def check_commented_weights(
    rules: Sequence[TokenizedRule], unweighted: Sequence[TokenizedRule]
) -> Iterator[Diagnostic]:
    """Report a weight inside a comment, as in  QP -> # CD 0.5"""
    are_most_weighted = len(unweighted) <= len(rules) / 2
    for line, _, _, _, comment in unweighted:
        ends_in_weight = are_most_weighted and re.search(FINAL_WEIGHT, comment)
        if ends_in_weight or re.fullmatch(DECIMAL_WEIGHT, comment):
            problem = f"{comment} is a comment, but its end looks like a probability"
            message = f"{problem}; write all weights in the same notation, and {HASH_REMEDY}"
            yield Diagnostic(Severity.ERROR, line, message)


def check_missing_weight(
    rules: Sequence[TokenizedRule], unweighted: TokenizedRule
) -> Iterator[Diagnostic]:
    """Report a rule with no weight where another has one, as in  N -> otters 0.75 | herons"""
    for line, _, tokens, weight, comment in rules:
        last = tokens[-1] if len(tokens) > 1 and not comment else comment
        if not weight and re.fullmatch(DECIMAL_WEIGHT, last):
            rule = " ".join([unweighted.lhs, "->", *unweighted.tokens])
            problem = f"{rule} has no probability, but {last} on line {line} looks like one"
            message = f"{problem}; {ALL_OR_NO_WEIGHTS_REMEDY}"
            if not unweighted.tokens:
                message += PIPE_REMEDY
            yield Diagnostic(Severity.ERROR, unweighted.line, message)


def check_count_column(
    rules: Sequence[TokenizedRule], source: GrammarSource
) -> Iterator[Diagnostic]:
    """Report a column of counts before the weights, as in  N otters 3 0.75"""
    if len(rules) == 1 or source.statements[0].prefix or source.is_serialized:
        return
    if not all(len(rule.tokens) > 1 and re.fullmatch(NUMBER, rule.tokens[-1]) for rule in rules):
        return
    terminals = {*rule.tokens for rule in rules} - source.nonterminals
    if all(re.fullmatch(NUMBER, word) for word in terminals):  # as in  S -> 0 S 1 [.5] | 0 1 [.5]
        return
    number = rules[0].tokens[-1]
    problem = f"every rule ends in a number, here {number}, and then its weight; keep one number"
    yield Diagnostic(Severity.ERROR, rules[0].line, f"{problem}; or {suggest_quoting(number)}")


def check_left_hand_sides(
    rules: Sequence[ParsedRule], source: GrammarSource, successors: Graph
) -> Iterator[Diagnostic]:
    """Report a left-hand side that is part of another notation or of a title."""
    used = set(chain(*successors.values()))
    for lhs in successors:
        is_count_field = (
            not source.has_arrows and lhs not in used and re.fullmatch(COUNT_FILE_FIELD, lhs)
        )
        if is_count_field or re.fullmatch(UNSUPPORTED_LHS, lhs):
            message = f"{lhs} is not a valid nonterminal; {RULE_SYNTAX_REMEDY}"
            yield Diagnostic(Severity.ERROR, find_first_line(rules, lhs), message)
    first = rules[0].rule
    is_isolated = first.lhs not in {*used, *CONVENTIONAL_STARTS} and not first.nonterminals
    if source.layout is Layout.SYMBOLS_ONLY and is_isolated:
        message = f"no rule uses {first.lhs}; if this line is a title, put # before it"
        yield Diagnostic(Severity.ERROR, rules[0].line, message)
    if all(parsed.rule.rhs[-1:] == ("#",) for parsed in rules):
        message = f"every rule ends in the nonterminal #; {HASH_REMEDY}"
        yield Diagnostic(Severity.ERROR, find_first_line(rules, "#"), message)


def explain_unexpected_token(token: str, parsed: ParsedRule, source: GrammarSource) -> str | None:
    """Return the problem if the undefined symbol `token` is misplaced syntax, or else None."""
    is_only_symbol = len(parsed.rule.rhs) == 1
    if source.has_arrows:
        if not is_only_symbol and any(
            map(re.compile(COMMON_ARROW).search, parsed.undefined_symbols)
        ):
            return ONE_RULE_PER_LINE_REMEDY
        if token in ("[", "]", "\\"):
            return f"unmatched {token}; match or remove it"
        if token[0] == "[":
            problem = f"{token} is an invalid or second probability (is a | missing?)"
            return f"{problem}; {RULE_SYNTAX_REMEDY}"
    if not parsed.weight and re.fullmatch(ATTACHED_PROBABILITY, token):
        return f"{token} seems to end in a probability; {RULE_SYNTAX_REMEDY}"
    if is_only_symbol:
        return None
    if re.fullmatch(UNSUPPORTED_SYMBOL, token):
        return f"unexpected {token}; {RULE_SYNTAX_REMEDY}, and start a comment with #"
    if source.layout is Layout.SYMBOLS_ONLY and re.fullmatch(rf"\||{WEIGHT}", token):
        return f"unexpected {token}; without arrows, write one rule per line, all weighted or none"
    if re.fullmatch(DELIMITED_PROBABILITY, token):
        return f"{token} looks like a probability; put one at the end of every rule, or of none"
    return None


def check_start_symbol(
    rules: Sequence[ParsedRule], successors: Graph, start: str
) -> Iterator[Diagnostic]:
    """Warn if the inferred `start` symbol may not be the intended one."""
    reachable = set(list_reachable(successors, start))
    unreachable = [lhs for lhs in successors if lhs not in reachable]
    first_lhs = rules[0].rule.lhs
    other_roots = [
        lhs
        for lhs in unreachable
        if lhs != first_lhs and lhs.upper().startswith(CONVENTIONAL_ROOTS) and successors[lhs]
    ]
    line = find_first_line(rules, start)
    message = t"the start symbol is {start}"
    if start != first_lhs:
        message += t", not the first rule's {first_lhs}"
    if other_roots:
        other_line = find_first_line(rules, other_roots[0])
        message += t"; if {other_roots[0]} on line {other_line} is intended, set {Parameter.START}"
    if start != first_lhs or other_roots:
        yield Diagnostic(Severity.WARNING, line, message)
    if len(unreachable) > len(reachable):
        names = format_truncated_list(unreachable, 5)
        yield Diagnostic(
            Severity.WARNING, line, f"most nonterminals are unreachable from {start}: {names}"
        )


# ---- Reading grammars: typos among unquoted terminals --------------------------------

SINGLE_CAPITAL = r"[A-Z]['’\d]?"  # S, E' or A1
EBNF_PUNCTUATION = "(){},;.*+?"  # around a nonterminal, as in (Det) or Adj*
LIST_SEPARATOR = r"\w(?: ?(?=[,;])| )([,;/=|¦│∣｜])(?= \w)"  # cat, dog  or  cat / dog
UNSPACED_SEPARATOR = r"[^\W\d][,;][^\W\d]"  # otters,herons
TYPICAL_NONTERMINAL = r"(?:[A-Z][A-Z\d'-]*|Det|Noun|Verb|Pron?|Ad[jv]|Aux|Prep|V[it])$"
QUOTED_LETTERS = r"""['"‘“][^\W\dεϵ]+['"’”]"""  # as in  rock 'n' roll
EPSILON_SYNONYMS = {"λ", "Λ", "∅", "eps", "epsilon", "<eps>", "<epsilon>"}
MIN_OPEN_CLASS_SIZE = 12  # lexical rules of one nonterminal
MIN_LARGE_LEXICON_SIZE = 200  # terminals; a program has printed so large a grammar
MAX_CHECKED_SYMBOLS = MAX_WORDS  # in a rule, as each check costs a pass over the rule


def to_alphanumeric_key(symbol: str) -> str:
    """Return `symbol` without case or punctuation."""
    return "".join(filter(str.isalnum, symbol)).casefold()


def can_occur_in_every_rule(word: str, rule_count: int, source: GrammarSource) -> bool:
    """Return whether `word` is a plausible terminal although it begins or ends every rule."""
    is_ordinary = (word.isalnum() and word.isascii()) or word in "()"  # à is a Wingdings arrow
    if is_ordinary and len(source.nonterminals) == 1:  # S -> a S b | a b
        return True
    is_letter = word.isalnum() and len(word) == 1
    return source.has_arrows and (is_letter or rule_count == 1)


def find_repeated_affixes(rules: Sequence[ParsedRule], source: GrammarSource) -> dict[str, str]:
    """Return the tokens that begin or end every rule, like an unknown arrow, with the reason."""
    reasons = {}
    first = rules[0].rule.rhs
    for index, verb in ((0, "begins"), (-1, "ends")):
        if all(len(r.rule.rhs) > 1 and r.rule.rhs[index] == first[index] for r in rules):
            word = get_symbol_text(first[index])
            if not can_occur_in_every_rule(word, len(rules), source):
                reasons[word] = f"{verb} every rule ({RULE_SYNTAX_REMEDY})"
    return reasons


def find_inconsistent_delimiters(rules: Sequence[ParsedRule]) -> dict[str, str]:
    """Return the ; of  otters ; .5  with the reason, if it is a terminal as a few rules omit it."""
    reasons = {}
    for delimiter in ";:":
        delimited = {
            rule
            for _, rule, weight, undefined_symbols in rules
            if delimiter in undefined_symbols
            and len(rule.rhs) > 1
            and rule.rhs[-1] == Word(delimiter)
            and re.fullmatch(WEIGHT, weight or "")
        }
        if not delimited:
            continue
        lines = [
            r.line for r in rules if r.rule not in delimited and delimiter not in str(r.weight)
        ]
        if 0 < len(lines) <= len(rules) / 2:
            reasons[delimiter] = f"precedes most weights, and is missing on line {lines[0]}"
    return reasons


def diagnose_terminal(severity: Severity, word: str, parsed: ParsedRule, reason: str) -> Diagnostic:
    """Return the diagnostic for an undefined symbol `word` that is suspect for `reason`."""
    message = f"unquoted symbol {word} is read as a terminal, but {reason}; {suggest_quoting(word)}"
    return Diagnostic(severity, parsed.line, message)


class SymbolFinding(NamedTuple):
    """A diagnostic about one symbol. Findings of the same kind share one warning."""

    kind: str
    symbol: str
    diagnostic: Diagnostic


class UnquotedSymbolLinter:
    """Heuristic checks for a file with unquoted terminals, where any typo becomes a terminal.

    Each method of TERMINAL_CHECKS takes an undefined symbol and its rule.
    """

    def __init__(
        self,
        tokenized_rules: list[TokenizedRule],
        rules: list[ParsedRule],
        source: GrammarSource,
        successors: Graph,
        start_symbols: list[str],  # the one in use, then the file's own
    ):
        self.tokenized_rules = tokenized_rules
        self.rules = rules
        self.source = source
        self.successors = successors
        start = start_symbols[0]
        self.start_without_successors = start if set(successors.get(start, ())) <= {start} else None
        self.syntax_tokens = find_repeated_affixes(rules, source)
        self.syntax_tokens |= find_inconsistent_delimiters(rules)
        self.lexical_counts = Counter(r.rule.lhs for r in rules if Word in map(type, r.rule.rhs))
        terminals = [*parsed.undefined_symbols for parsed in rules]
        self.has_large_lexicon = len(terminals) >= MIN_LARGE_LEXICON_SIZE
        self.are_terminals_tags = all(word.isupper() or not word.isalpha() for word in terminals)
        if self.are_terminals_tags and not self.has_large_lexicon:
            # Beside a quoted terminal such as 'Ann', an unquoted V is not a terminal.
            tokens = chain.from_iterable(rule.tokens for rule in tokenized_rules)
            self.are_terminals_tags = not any(
                map(re.compile(UNAMBIGUOUSLY_QUOTED).fullmatch, tokens)
            )
        self.has_single_capitals = all(re.fullmatch(SINGLE_CAPITAL, lhs) for lhs in successors)
        self.nonterminals_by_lower_case = {lhs.lower(): lhs for lhs in sorted(successors)}
        self.unused_by_key: dict[str, str] = {}
        if any(len(word) != 1 for word in terminals):  # in a formal language, b is no typo for B
            used = {child for lhs in successors for child in successors[lhs] if child != lhs}
            unused = sorted(successors.keys() - used - set(start_symbols))
            self.unused_by_key = {to_alphanumeric_key(lhs): lhs for lhs in unused}
            self.unused_by_key.pop("", None)  # a name of only punctuation resembles no word

    def check_syntax_token(self, word: str, parsed: ParsedRule) -> Diagnostic | None:
        """Report unrecognised syntax: the arrow of  S := N V,  or a ; that one rule omits."""
        reason = self.syntax_tokens.get(word)
        return diagnose_terminal(Severity.ERROR, word, parsed, reason) if reason else None

    def check_missing_spaces(self, word: str, parsed: ParsedRule) -> Diagnostic | None:
        """Report a nonterminal inside a token, as in  S -> aSb. A name like Sam is accepted."""
        if not self.has_single_capitals:
            return None
        letters = word if len(word) == 2 and not any(self.successors.values()) else word[1:]
        embedded = [lhs[0] for lhs in self.successors if lhs[0] in letters]
        if not embedded:
            return None
        reason = f"contains the nonterminal {embedded[0]} (put spaces between symbols)"
        return diagnose_terminal(Severity.ERROR, word, parsed, reason)

    def check_misspelled_nonterminal(self, word: str, parsed: ParsedRule) -> Diagnostic | None:
        """Report a nonterminal in the wrong case or with punctuation:  S -> N Vp | (Det) N"""
        stem = word.strip(EBNF_PUNCTUATION)
        match = (
            stem if stem in self.successors else self.nonterminals_by_lower_case.get(stem.lower())
        )
        if not (match and (match == stem or word != word.lower()) and parsed.rule.nonterminals):
            return None
        problem = f"undefined symbol {word!r} (did you mean {match}?)"
        return Diagnostic(
            Severity.ERROR, parsed.line, f"{problem}; correct it, or {suggest_quoting(word)}"
        )

    def check_list_separator(self, word: str, parsed: ParsedRule) -> Diagnostic | None:
        """Report a separator other than |, as in  N -> otters / herons  or  N -> otters,herons"""
        if word.isalnum() or parsed.rule.nonterminals:
            return None
        rhs_text = " ".join(map(get_symbol_text, parsed.rule.rhs))
        if word == "=" and parsed.weight:  # it may separate the terminal from its weight
            rhs_text += " weight"
        is_between_words = word[-1] in re.findall(LIST_SEPARATOR, rhs_text)
        is_unspaced = not parsed.weight and re.search(UNSPACED_SEPARATOR, word)
        if not (is_between_words or is_unspaced):
            return None
        reason = "seems to separate alternatives (write N -> cat | dog)"
        return diagnose_terminal(Severity.ERROR, word, parsed, reason)

    def check_unused_nonterminal(self, word: str, parsed: ParsedRule) -> Diagnostic | None:
        """Report a terminal that resembles an unused nonterminal, as in  NP -> det n

        It is an error in a rule of a start symbol that reaches no other nonterminal.
        """
        if not self.unused_by_key or word == "a":  # the article is rarely a typo for A
            return None
        lhs = parsed.rule.lhs
        for parts in ([word], re.findall(r"[^\W_]+", word)):
            matches = [self.unused_by_key.get(to_alphanumeric_key(part), lhs) for part in parts]
            if matches and lhs not in matches:
                severity = (
                    Severity.ERROR if lhs == self.start_without_successors else Severity.WARNING
                )
                reason = f"resembles the unused nonterminal {matches[0]}"
                return diagnose_terminal(severity, word, parsed, reason)
        return None

    def check_undefined_nonterminal(self, word: str, parsed: ParsedRule) -> Diagnostic | None:
        """Report a probable nonterminal with no rules, as in  S -> N PP  or  VP -> V"""
        lhs = parsed.rule.lhs
        if not word.lstrip("({")[:1].isupper() or word == "I" or self.are_terminals_tags:
            return None
        is_open_class = self.lexical_counts[lhs] >= MIN_OPEN_CLASS_SIZE
        is_suspect = not is_open_class and (
            self.successors[lhs] or re.match(TYPICAL_NONTERMINAL, word)
        )
        if not (is_suspect or parsed.rule.nonterminals):
            return None
        reason = "could be a nonterminal with no rules"
        return diagnose_terminal(Severity.WARNING, word, parsed, reason)

    def check_unusual_terminal(self, word: str, parsed: ParsedRule) -> Diagnostic | None:
        """Report a possible empty string (λ), weight, alternative with no |, or operator (+)."""
        rule = parsed.rule
        similar_lhs = self.nonterminals_by_lower_case.get(word, "")
        resembles_phrase = len(word) > 1 and self.successors.get(similar_lhs)
        if len(rule.rhs) == 1:
            if word not in EPSILON_SYNONYMS:
                return None
            reason = "could mean the empty string, which is written ε"
        elif rule.rhs[-1] == Word(word) and re.fullmatch(WEIGHT, word):
            reason = "could be a weight"
        elif self.source.layout is Layout.SYMBOLS_ONLY and not rule.nonterminals:
            reason = f"is one of several in the single rule {rule}"
        elif rule.nonterminals and (resembles_phrase or word in ("+", "/")):
            reason = "is next to a nonterminal"
        else:
            return None
        return diagnose_terminal(Severity.WARNING, word, parsed, reason)

    TERMINAL_CHECKS = (
        check_syntax_token,
        check_missing_spaces,
        check_misspelled_nonterminal,
        check_list_separator,
        check_unused_nonterminal,
        check_undefined_nonterminal,
        check_unusual_terminal,
    )

    def lint_terminal(self, word: str, parsed: ParsedRule) -> SymbolFinding | None:
        """Return the finding of the first check that reports the undefined symbol `word`."""
        for check in self.TERMINAL_CHECKS:
            if diagnostic := check(self, word, parsed):
                return SymbolFinding(check.__name__, word, diagnostic)
        return None

    def lint_other_tokens(
        self, tokenized: TokenizedRule, parsed: ParsedRule, *, is_lexical_lhs: bool
    ) -> Iterator[SymbolFinding]:
        """Yield warnings about intended terminals that were read as something else."""
        line, (lhs, rhs), _, _ = parsed
        comment = tokenized.comment

        def create_warning(kind: str, symbol: str, problem: str) -> SymbolFinding:
            diagnostic = Diagnostic(Severity.WARNING, line, f"{symbol} {problem}")
            return SymbolFinding(kind, symbol, diagnostic)

        if comment and (not rhs or self.successors.keys() >= set(comment.split()) - {"#"}):
            yield create_warning("comment", comment, f"is read as a comment; {HASH_REMEDY}")
        elif not rhs:
            yield create_warning(
                "empty", lhs, "has an empty rule; quote | or ε if it is a terminal"
            )
        elif is_lexical_lhs and isinstance(rhs[0], str):
            problem = f"is read as a nonterminal, although {lhs} has lexical rules"
            yield create_warning("nonterminal", rhs[0], f"{problem}; {suggest_quoting(rhs[0])}")
        elif tokenized.tokens == [lhs] and rhs == (Word(lhs),) and lhs.isalpha():
            problem = f"is read as a terminal in the only rule for {lhs}; {suggest_quoting(lhs)}"
            yield create_warning("self-loop", lhs, problem)
        if not self.has_large_lexicon:  # quotes in a handwritten file are intended
            return
        for token in filter(
            re.compile(QUOTED_LETTERS).fullmatch, tokenized.tokens[:MAX_CHECKED_SYMBOLS]
        ):
            word = token[1:-1]
            needs_quotes = word in self.successors or self.lint_terminal(word, parsed)
            if not needs_quotes:
                yield create_warning(
                    "quotes", token, f"is read without its quotes; write {Word(token)} to keep them"
                )

    def iterate_findings(self) -> Iterator[SymbolFinding]:
        """Yield the findings for every rule, in file order."""
        phrasal = {
            parsed.rule.lhs
            for parsed in self.rules
            if len(parsed.rule.rhs) > max(1, len(parsed.undefined_symbols))
        }
        is_large = self.lexical_counts.total() >= MIN_LARGE_LEXICON_SIZE
        min_lexical_count = 1 if is_large else MIN_OPEN_CLASS_SIZE
        for tokenized, parsed in zip(self.tokenized_rules, self.rules, strict=True):
            lhs, rhs = parsed.rule
            for word in parsed.undefined_symbols[:MAX_CHECKED_SYMBOLS]:
                is_ordinary = len(rhs) == 1 and word.isalpha() and word.islower()  # most are
                if is_ordinary and word not in self.unused_by_key and word not in EPSILON_SYNONYMS:
                    continue
                if finding := self.lint_terminal(word, parsed):
                    yield finding
            if tokenized.comment or parsed.undefined_symbols != tokenized.tokens or not rhs:
                threshold = 1 if rhs == (lhs,) else min_lexical_count
                is_lexical = self.lexical_counts[lhs] >= threshold and lhs not in phrasal
                yield from self.lint_other_tokens(tokenized, parsed, is_lexical_lhs=is_lexical)

    def lint(self) -> Iterator[Diagnostic]:
        """Yield the errors, and then one warning for each kind of finding."""
        warnings_by_kind: dict[str, dict[str, Diagnostic]] = defaultdict(dict)
        for kind, symbol, diagnostic in self.iterate_findings():
            if diagnostic.severity is Severity.ERROR:
                yield diagnostic
            else:
                warnings_by_kind[kind].setdefault(f"{symbol} on line {diagnostic.line}", diagnostic)
        for warnings in warnings_by_kind.values():
            first_key, *other_keys = warnings
            first = warnings[first_key]
            message = t"{first.message}"
            if other_keys:
                message += t" (also {format_truncated_list(other_keys, 5)})"
            yield first._replace(message=message)


# ---- Reading grammars: weights and headers -------------------------------------------

FRACTION = rf"\s*({NUMBER})\s*(?:/\s*([1-9]\d*)\s*)?"  # 0.25, 1e-05 or 1/4
DECIMAL_COMMA = r"(?<=\d),(?=\d)"
AMBIGUOUS_COMMA = r"[1-9]\d{0,2},\d{3}"  # 1,000
WEIGHT_DELIMITERS = "[]();:# \t\n"
MAX_WEIGHT = 1e100  # so that sums and products stay within the range of a float

# A saved grammar has its metadata in comments, which other programs ignore:
#     # pcfg grammar version 2, made with --parent --binarize
#     # helpers: Det_Adj Aux_Vi
GRAMMAR_FORMAT_VERSION = "2"
IMPROPER_FLAG = "--as-given"  # in the header: the probabilities need not sum to 1
HEADER_LINE = r"(?m)^[^\S\n]*#\s?pcfg\sgrammar\sversion\s(\d+)(?:,\smade\swith)?(.*)"
ARTIFICIAL_NONTERMINALS_LINE = r"(?m)^[^\S\n]*#\s?helpers:(.*)"


def parse_weight(text: str, line: int) -> float:
    """Return the value of the weight `text`. Raise GrammarSyntaxError if it is invalid."""
    text = text.strip(WEIGHT_DELIMITERS)
    match = re.fullmatch(FRACTION, re.sub(DECIMAL_COMMA, ".", text))
    if not match:
        problem = f"invalid probability {text!r} (expected a number like 0.25, 1e-05 or 1/4)"
        raise GrammarSyntaxError(line, f"{problem}; {RULE_SYNTAX_REMEDY}")
    weight = float(match[1].replace("−", "-")) / float(match[2] or 1)
    if 0 < weight < MAX_WEIGHT:
        return weight
    if weight < 0:
        raise GrammarSyntaxError(
            line, f"the weight {text!r} is negative; give probabilities, not logarithms"
        )
    if re.match(r"[^eE]*[1-9]", match[1]):  # 1e-999 is not 0, though its float is
        raise GrammarSyntaxError(
            line,
            f"the weight {text!r} is out of range; expected 0, or from 1e-323 to {MAX_WEIGHT:g}",
        )
    return 0.0


def check_decimal_commas(rules: Sequence[ParsedRule]) -> Iterator[Diagnostic]:
    """Report the commas in weights if every one of them could be a thousands separator."""
    weights = [
        (r.line, r.weight.strip(WEIGHT_DELIMITERS)) for r in rules if r.weight and "," in r.weight
    ]
    if weights and all(re.fullmatch(AMBIGUOUS_COMMA, weight) for _, weight in weights):
        line, weight = weights[0]
        problem = f"the comma in {weight!r} could be a decimal or a thousands separator"
        remedy = f"write {weight.replace(',', '.')} or {weight.replace(',', '')}"
        yield Diagnostic(Severity.ERROR, line, f"{problem}; {remedy}")


def diagnose_sum(rules: Sequence[ParsedRule], lhs: str, total: float) -> Diagnostic:
    """Return the error for a nonterminal `lhs` whose weights have a `total` other than 1."""
    message = t"the probabilities of {lhs} sum to {total:.6g}, not 1"
    if total:
        message += t"; {SUM_REMEDY}"
        if all(parsed.weight in ("0", "1") for parsed in rules):
            message += t"; if a final 0 or 1 is a terminal, quote it"
    return Diagnostic(Severity.ERROR, find_first_line(rules, lhs), message)


def parse_header(text: str, name: str) -> set[str]:
    """Return the flags in the header of the saved grammar `text`: transforms and IMPROPER_FLAG."""
    flags: set[str] = set()
    if "pcfg" not in text:  # much faster than the pattern
        return flags
    for version, flag_list in re.findall(HEADER_LINE, text):
        if version != GRAMMAR_FORMAT_VERSION:
            raise InputError(
                f"{name}: unsupported grammar format version {version} (expected "
                f"{GRAMMAR_FORMAT_VERSION}); use a later pcfg.py"
            )
        flags.update(flag_list.split())
    if unknown := sorted(flags - {*Transform, IMPROPER_FLAG}):
        raise InputError(f"{name}: unknown option {unknown[0]} in the header; remove it")
    return flags


def parse_artificial_rules(text: str, name: str, rules: Iterable[Rule]) -> dict[str, Rule]:
    """Return the rule of each artificial nonterminal that the saved grammar `text` lists.

    Raise InputError unless each has one binary rule, and is listed after any that it expands to.
    """
    listed = " ".join(re.findall(ARTIFICIAL_NONTERMINALS_LINE, text)).split()
    rules_by_lhs: dict[Symbol, list[Rule]] = {unescape_symbol(lhs): [] for lhs in listed}
    for rule in rules:
        if rule.lhs in rules_by_lhs:
            rules_by_lhs[rule.lhs].append(rule)
    artificial_rules: dict[str, Rule] = {}
    for rule, *others in filter(None, rules_by_lhs.values()):
        is_valid = not others and len(rule.rhs) == 2
        if not is_valid or (rules_by_lhs.get(rule.rhs[0]) and rule.rhs[0] not in artificial_rules):
            problem = f"the artificial nonterminal {rule.lhs} has changed"
            raise InputError(f"{name}: {problem}; expected its one saved binary rule")
        artificial_rules[rule.lhs] = rule
    return artificial_rules


def validate_declared_transforms(grammar: Grammar, transforms: Collection[Transform]) -> None:
    """Raise InputError if `grammar` cannot be the result of `transforms`."""
    is_annotated = any("^" in lhs for lhs in list_original_nonterminals(grammar))
    if Transform.REPLACE_RARE_WORDS in transforms and UNKNOWN not in grammar.words:
        parameter = Parameter.REPLACE_RARE_WORDS
    elif Transform.ANNOTATE_PARENTS in transforms and not is_annotated:
        parameter = Parameter.ANNOTATE_PARENTS
    else:
        return
    raise ParameterError(t"{parameter} needs a treebank, or a grammar saved with {parameter}")


# ---- Reading grammars: the reader ----------------------------------------------------


class GrammarReader:
    """Reads the text of one grammar file, and collects its `warnings`."""

    def __init__(self, text: str, name: str, *, normalize: bool, as_given: bool):
        self.text = validate_text(text, name, INVALID_GRAMMAR_CHARACTER)
        if not self.text.strip():
            raise InputError(f"{name}: the file is empty")
        self.name = name
        self.header_flags = parse_header(self.text, name)
        self.normalize = normalize
        self.as_given = as_given or IMPROPER_FLAG in self.header_flags
        self.are_terminals_quoted = False  # until `tokenize` has decided
        self.warnings: list[Message] = []

    def read(self, start: str | None, transforms: Collection[Transform]) -> Grammar:
        """Return the grammar. `start` and `transforms` override or extend those of the file."""
        try:
            source = self.parse_source()
            tokenized = self.remove_ellipses(self.tokenize(source), source)
            rules = classify_symbols(
                tokenized, source, are_terminals_quoted=self.are_terminals_quoted
            )
            successors = build_dependency_graph(parsed.rule for parsed in rules)
            file_start = source.declared_start or choose_start_symbol(successors)
            self.report(self.check_syntax(tokenized, rules, source, successors))
            if not self.are_terminals_quoted:
                starts = [start or file_start, file_start]
                self.report(
                    UnquotedSymbolLinter(tokenized, rules, source, successors, starts).lint()
                )
            if start is None and source.declared_start is None:
                self.report(check_start_symbol(rules, successors, file_start))
            weights = self.collect_weights(rules)
            unscaled = self.select_unscaled_nonterminals(rules, weights, source.layout)
        except GrammarSyntaxError as error:
            location = format_location(self.name, error.line)
            raise ParameterError(t"{location}: {error.message}") from None
        grammar = self.build_grammar(weights, unscaled, transforms)
        start = file_start if start is None else start
        return grammar if start == grammar.start else replace_start_symbol(grammar, start)

    def report(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Collect the warnings in `diagnostics`. Raise GrammarSyntaxError at the first error."""
        for severity, line, message in diagnostics:
            if severity is Severity.ERROR:
                raise GrammarSyntaxError(line, message)
            self.warn(message, line)

    def warn(self, message: Message, line: int | None = None) -> None:
        """Collect a warning about a `line`, or about the whole file."""
        location = format_location(self.name, line) if line else self.name
        self.warnings.append(t"{location}: {message}")

    def parse_source(self) -> GrammarSource:
        """Return the layout and the statements of the text."""
        lines = split_logical_lines(self.text)
        layout, matches = detect_layout(lines)
        statements, other_lines = group_statements(lines, matches, layout)
        if not statements:
            for line in other_lines:
                if len(ARROW_PATTERN.findall(line.text)) > 1:  # as in a printed Python list
                    raise GrammarSyntaxError(line.number, ONE_RULE_PER_LINE_REMEDY)
            message = t"no rules like S -> NP VP [1.0]; for trees, use {Parameter.READ_TREEBANK}"
            if not other_lines:
                raise ParameterError(t"{self.name}: {message}")
            number, text = other_lines[0]
            raise GrammarSyntaxError(
                number, t"{text.strip()[:60]!r} is not a rule; the file has {message}"
            )
        if are_rules_numbered(statements, layout):
            self.warn("rule numbers are ignored")
            statements = [statement._replace(prefix="") for statement in statements]
            layout = Layout.SYMBOLS_ONLY if layout is Layout.WEIGHT_FIRST else layout
        source = GrammarSource(
            layout,
            statements,
            nonterminals={statement.lhs for statement in statements},
            declared_start=None,
            is_serialized=is_serialized_grammar(self.text, has_header=bool(self.header_flags)),
        )
        return source._replace(declared_start=self.parse_other_lines(other_lines, source))

    def parse_other_lines(self, lines: Iterable[SourceLine], source: GrammarSource) -> str | None:
        """Return the start symbol that the non-rule `lines` declare. The rest must be headings."""
        start = None
        skipped = []
        for number, text in lines:
            text = text.strip()
            precedes_rules = number < source.statements[0].rhs_lines[0].number
            declared = find_declared_start(text, source.nonterminals, precedes_rules=precedes_rules)
            if declared:
                if start not in (None, declared):
                    raise GrammarSyntaxError(
                        number, f"second start symbol {declared}; keep either it or {start}"
                    )
                start = declared
            elif is_heading(text, source.nonterminals, precedes_rules=precedes_rules):
                skipped.append(number)
            else:
                expected = f"a rule with {source.layout.value}, like the others"
                message = f"expected {expected}, but found {text[:60]!r}"
                if "#" in text:
                    message += f"; {HASH_REMEDY}"
                raise GrammarSyntaxError(number, message)
        if skipped:
            others = format_truncated_list([f"line {number}" for number in skipped[1:]], 5)
            message = "skipped a line with no rule"
            self.warn(f"{message} (also {others})" if others else message, skipped[0])
        return start

    def tokenize(self, source: GrammarSource) -> list[TokenizedRule]:
        """Return the tokenised rules, and decide whether the file quotes its terminals."""
        rules = tokenize_rules(source, are_terminals_quoted=source.is_serialized)
        tokens = set(chain.from_iterable(rule.tokens for rule in rules))
        undefined = tokens.difference(source.nonterminals, *EPSILON_TOKENS, *ELLIPSIS_TOKENS)
        quoted = [token for token in undefined if token.startswith(QUOTE_PREFIXES)]
        has_unquoted = len(quoted) < len(undefined)
        # A saved partial grammar has nonterminals without rules, which would distort the vote.
        allows_undefined_nonterminals = self.as_given and bool(quoted)
        self.are_terminals_quoted = source.is_serialized and (
            not has_unquoted or allows_undefined_nonterminals
        )
        if quoted and not self.are_terminals_quoted:
            self.are_terminals_quoted = infer_quoting(rules, undefined)
        # The first pass assumed quoted terminals only for a saved grammar. Either assumption
        # gives the same tokens, unless a quote could be an apostrophe.
        needs_other_tokenization = self.are_terminals_quoted != source.is_serialized
        if needs_other_tokenization and not all(
            map(re.compile(UNAMBIGUOUSLY_QUOTED).fullmatch, quoted)
        ):
            rules = tokenize_rules(source, are_terminals_quoted=self.are_terminals_quoted)
        return rules

    def remove_ellipses(
        self, rules: list[TokenizedRule], source: GrammarSource
    ) -> list[TokenizedRule]:
        """Return `rules` without "...". Raise GrammarSyntaxError unless rules may be omitted."""
        first = next((rule for rule in rules if is_ellipsis(rule, source)), None)
        if not first:
            return rules
        problem = f"'...' seems to stand for omitted rules of {first.lhs}"
        if not any(rule.weight for rule in rules):
            message = f"{problem}; remove it, or {suggest_quoting(first.tokens[0])}"
            raise GrammarSyntaxError(first.line, message)
        if not (self.normalize or self.as_given):
            raise GrammarSyntaxError(first.line, t"{problem}; {SUM_REMEDY}")
        self.warn("ignored '...'", first.line)
        return [rule for rule in rules if not is_ellipsis(rule, source)]

    def check_syntax(
        self,
        tokenized: Sequence[TokenizedRule],
        rules: Sequence[ParsedRule],
        source: GrammarSource,
        successors: Graph,
    ) -> Iterator[Diagnostic]:
        """Report left-hand sides, weights and symbols that have been misread."""
        if not (self.are_terminals_quoted and source.has_arrows):
            yield from check_left_hand_sides(rules, source, successors)
        if not self.are_terminals_quoted:
            yield from check_digit_terminals(tokenized)
        yield from check_commented_alternatives(tokenized)
        if unweighted := find_unweighted_rules(tokenized):
            yield from check_commented_weights(tokenized, unweighted)
            yield from check_missing_weight(tokenized, unweighted[0])
        yield from check_count_column(tokenized, source)
        yield from self.check_undefined_symbols(rules, source)

    def check_undefined_symbols(
        self, rules: Sequence[ParsedRule], source: GrammarSource
    ) -> Iterator[Diagnostic]:
        """Report undefined symbols that are misplaced syntax, or nonterminals without rules."""
        first_lines: dict[str, int] = {}  # of the nonterminals that as_given allows
        for parsed in rules:
            for token in parsed.undefined_symbols[:MAX_CHECKED_SYMBOLS]:
                if token.isalpha() and not self.are_terminals_quoted:
                    continue
                if problem := explain_unexpected_token(token, parsed, source):
                    message = f"{problem}; or {suggest_quoting(token)}"
                    yield Diagnostic(Severity.ERROR, parsed.line, message)
                elif self.are_terminals_quoted and self.as_given:
                    first_lines.setdefault(token, parsed.line)
                elif self.are_terminals_quoted:
                    suggestion = format_suggestion(token, source.nonterminals)
                    yield Diagnostic(
                        Severity.ERROR,
                        parsed.line,
                        t"undefined nonterminal {token}{suggestion}; if it is a terminal, quote "
                        t"every terminal, as in {Word(unescape_symbol(token))}; if its rules are "
                        t"omitted, use {Parameter.AS_GIVEN}",
                    )
        if first_lines:
            message = f"nonterminals with no rules: {', '.join(first_lines)}"
            yield Diagnostic(Severity.WARNING, min(first_lines.values()), message)

    def collect_weights(self, rules: Sequence[ParsedRule]) -> dict[Rule, float]:
        """Return each rule's weight: the sum over its occurrences, or 1 if the file has none."""
        self.report(check_decimal_commas(rules))
        is_uniform = not any(parsed.weight for parsed in rules)
        values: dict[str, float] = {}  # a cache, as a file repeats the same few weights
        weights: dict[Rule, float] = {}
        duplicates = []
        for line, rule, text, _ in rules:
            if rule in weights:
                duplicates.append(str(rule))
            if not text and not is_uniform:
                problem = f"the rule {rule} has no probability; {ALL_OR_NO_WEIGHTS_REMEDY}"
                raise GrammarSyntaxError(line, problem if rule.rhs else problem + PIPE_REMEDY)
            if text and text not in values:
                values[text] = parse_weight(text, line)
            weights[rule] = weights.get(rule, 0) + values[text] if text else 1
        if is_uniform:
            self.warn("no probabilities are given, so the rules of each nonterminal are uniform")
        if duplicates:
            effect = "are counted once" if is_uniform else "have their weights summed"
            listed = format_truncated_list(dict.fromkeys(duplicates), 3)
            self.warn(f"duplicate rules {effect}: {listed}")
        return weights

    def select_unscaled_nonterminals(
        self, rules: Sequence[ParsedRule], weights: Mapping[Rule, float], layout: Layout
    ) -> set[str]:
        """Return the nonterminals whose `weights` are used as probabilities, not normalised.

        Raise GrammarSyntaxError for a sum that is not 1 and may not be normalised or kept.
        """
        totals = sum_weights_by_lhs(weights)
        normalizes_all = self.normalize or rules[0].weight is None
        can_normalize = normalizes_all or layout is Layout.WEIGHT_FIRST  # that layout has counts
        unnormalized = []
        if normalizes_all or not self.as_given:
            unnormalized = [lhs for lhs, total in totals.items() if abs(total - 1) > SUM_TOLERANCE]
        self.report(
            diagnose_sum(rules, lhs, totals[lhs])
            for lhs in unnormalized
            if not (can_normalize and totals[lhs])
        )
        if normalizes_all:
            return set()
        unscaled = totals.keys() - unnormalized
        if unnormalized:
            names = format_truncated_list(unnormalized, 3)
            self.warn(
                t"normalised the weights of {names} to sum to 1; use "
                t"{Parameter.AS_GIVEN} to keep them"
            )
        inexact = [
            f"{lhs} ({total:.6g})"
            for lhs, total in totals.items()
            if lhs in unscaled and not isclose(total, 1, abs_tol=1e-5)
        ]
        if inexact:
            sums = format_truncated_list(inexact, 3)
            self.warn(f"used the probabilities as given, although their sum is not 1: {sums}")
        return unscaled

    def build_grammar(
        self, weights: dict[Rule, float], unscaled: set[str], transforms: Collection[Transform]
    ) -> Grammar:
        """Return the grammar with its metadata, starting at the lhs of the first rule."""
        recorded = frozenset(map(Transform, self.header_flags - {IMPROPER_FLAG}))
        all_transforms = recorded.union(transforms)
        artificial_rules = {}
        if Transform.BINARIZE in all_transforms:
            artificial_rules = parse_artificial_rules(self.text, self.name, weights)
        metadata = GrammarMetadata(
            is_estimated=False,
            unscaled_nonterminals=unscaled,
            transforms=all_transforms,
            artificial_rules=artificial_rules,
        )
        grammar = Grammar(next(iter(weights)).lhs, weights, metadata)
        validate_declared_transforms(grammar, all_transforms - recorded)
        return grammar


def grammar_from_text(
    text: str,
    start: str | None = None,
    *,
    normalize: bool = False,
    as_given: bool = False,
    transforms: Collection[Transform] = (),
    name: str = "text",
    reporter: Reporter = NULL_REPORTER,
) -> Grammar:
    """Return the grammar in `text`, which diagnostics call `name`. Raise InputError if invalid.

    The probabilities of each nonterminal must sum to 1, unless `normalize` rescales them or
    `as_given` keeps them. `transforms` declares how the grammar was made, if it has no header.

    >>> grammar = grammar_from_text("N -> cat .75 | dog .25")
    >>> [(str(rule), p) for rule, p in grammar.probability.items()]
    [("N -> 'cat'", 0.75), ("N -> 'dog'", 0.25)]
    """
    reader = GrammarReader(text, name, normalize=normalize, as_given=as_given)
    grammar = reader.read(start, transforms)
    for warning in reader.warnings:
        reporter.warn(warning)
    return grammar


def read_grammar(
    path: FilePath,
    start: str | None = None,
    *,
    normalize: bool = False,
    as_given: bool = False,
    transforms: Collection[Transform] = (),
    encoding: str = "utf-8",
    reporter: Reporter = NULL_REPORTER,
) -> Grammar:
    """Return the grammar in the file `path`. The other parameters are as in grammar_from_text."""
    if os.path.isdir(path) or len(list(list_files([path]))) > 1:
        raise InputError(f"{path}: expected one grammar file, not a directory or several files")
    [(name, text)] = read_files([path], encoding, reporter)
    return grammar_from_text(
        text,
        start,
        normalize=normalize,
        as_given=as_given,
        transforms=transforms,
        name=name,
        reporter=reporter,
    )


# ---- Reading queries: start symbols, trees to score, and rules to explain ------------

QUERY_LHS = rf"(\S+(?=\s+{ARROW})|\S+?)\s*{ARROW}"  # NP ->
QUERY_SYMBOL = rf"(?:{QUOTED})(?!\S)|\S+"  # Det, dog or 'New York'


def describe_annotated_labels(transformer: TreeTransformer, label: str) -> str:
    """Return a clause that lists the parent-annotated forms of `label`."""
    annotated = format_truncated_list(transformer.list_annotated_labels(label), 8)
    return f"{label} is split by parent annotation into {annotated}"


def validate_unannotated_label(transformer: TreeTransformer, label: str) -> None:
    """Raise InputError if parent annotation has replaced all the phrasal rules of `label`."""
    if not transformer.is_phrasal(label) and transformer.list_annotated_labels(label):
        raise InputError(f"{describe_annotated_labels(transformer, label)}; use one of those")


def replace_start_symbol(grammar: Grammar, start: str) -> Grammar:
    """Return `grammar` with the start symbol `start`. Raise InputError if that has no rules."""
    validate_unannotated_label(TreeTransformer(grammar), start)
    if start not in grammar.rules:
        suggestion = format_suggestion(start, grammar.rules)
        raise InputError(f"the start symbol {start} has no rules{suggestion}")
    return Grammar(start, grammar.weights, grammar.metadata)


def transform_and_score(
    transformer: TreeTransformer, derivation: Derivation, reporter: Reporter
) -> ScoredDerivation:
    """Return the ordinary tree `derivation` in the grammar's symbols, with its probability."""
    grammar = transformer.grammar
    transformed = transformer.apply(derivation)
    if grammar.start == ROOT and transformed[0].lhs != ROOT:
        rooted = transformer.apply(add_root(derivation))
        if rooted[0] in grammar.weights:
            transformed = rooted
            reporter.warn(f"added the grammar's start symbol {ROOT} above the tree")
    if transformer.unbinarize_rule(transformed[0]).nonterminals:
        validate_unannotated_label(transformer, transformed[0].lhs)
    return score_derivation(grammar, transformed, get_yield(derivation))


def list_unknown_words(grammar: Grammar, rule: Rule) -> list[str]:
    """Return the terminals of `rule` that are not in `grammar`."""
    words = [symbol.text for symbol in rule.rhs if isinstance(symbol, Word)]
    return [word for word in words if word not in grammar.words]


@lru_cache(maxsize=1)
def get_tokenizer(grammar: Grammar) -> SentenceTokenizer:
    """Return the tokeniser for `grammar`, cached because a batch scores one tree at a time."""
    return SentenceTokenizer(grammar)


def score_tree_text(
    grammar: Grammar, text: str, reporter: Reporter = NULL_REPORTER
) -> list[ScoredDerivation]:
    """Return each bracketed tree in `text` with its probability under `grammar`."""
    reader = TreeReader(grammar)
    transformer = TreeTransformer(grammar)
    trees = []
    for derivation, _, _ in reader.read(text):
        if not derivation:
            continue
        root = derivation[0]
        is_wrapper = root.lhs == ROOT and len(root.rhs) == len(root.nonterminals) == 1
        if reader.unlabelled_root_count and is_wrapper and ROOT not in grammar.rules:
            derivation = derivation[1:]
            reporter.warn(f"removed the unlabelled outer bracket, as the grammar has no {ROOT}")
        unseen_rules = (rule for rule in derivation if rule not in grammar.weights)
        if any(list_unknown_words(grammar, rule) for rule in unseen_rules):
            tokenized = get_tokenizer(grammar).normalize_leaves(get_yield(derivation))
            report_normalization([tokenized], reporter)
            derivation = extract_rules(build_tree(derivation, tokenized.words))
        trees.append(transform_and_score(transformer, derivation, reporter))
    if not trees:
        raise InputError("expected a tree like (S (NP I) (VP eat))")
    reader.report(reporter, mention_root=any(tree.derivation[0].lhs == ROOT for tree in trees))
    return trees


def score(grammar: Grammar, tree: str | ScoredDerivation) -> float:
    """Return the natural log probability of `tree`, a bracketed string or a parse; -inf for 0.

    >>> round(exp(score(grammar_from_text("S -> S S [0.5] | 'a' [0.5]"), "(S (S a) (S a))")), 6)
    0.125
    """
    if isinstance(tree, ScoredDerivation):  # perhaps from another grammar, so restore each <unk>
        derivation = extract_rules(build_tree(tree.derivation, tree.words))
        transformer = TreeTransformer(grammar)
        return transform_and_score(transformer, derivation, NULL_REPORTER).log_probability
    if not isinstance(tree, str):
        raise InputError("tree must be a bracketed string, or a parse such as result.parses[0]")
    trees = score_tree_text(grammar, tree)
    if len(trees) > 1:
        raise InputError(f"expected one tree, found {len(trees):,}")
    return trees[0].log_probability


class RuleFinder:
    """Resolves a query such as "NP" or "NP -> Det N" against a grammar and its transforms."""

    def __init__(self, grammar: Grammar, reporter: Reporter):
        self.grammar = grammar
        self.reporter = reporter
        self.transformer = TreeTransformer(grammar)
        unannotated = map(self.transformer.strip_parent_annotation, grammar.rules)
        self.left_hand_sides = {*grammar.rules, *unannotated}
        self.nonterminals = self.left_hand_sides | {*rule.nonterminals for rule in grammar.weights}

    def resolve_query(self, query: str) -> tuple[str, Rule | None]:
        """Return the lhs that `query` names, and its rule if `query` has an arrow."""
        query = validate_text(query).strip()
        lhs_match = re.match(QUERY_LHS, query)
        if query in self.grammar.rules or not lhs_match:
            return self.resolve_lone_nonterminal(query), None
        lhs = self.resolve_lhs(lhs_match[1])
        tokens = re.findall(QUERY_SYMBOL, query[lhs_match.end() :])
        rule = self.resolve_rule(Rule(lhs, tuple(map(self.resolve_symbol, tokens))))
        return rule.lhs, rule

    def find_nonterminal(self, token: str) -> str | None:
        """Return the nonterminal that `token` denotes, or None."""
        spellings = token, unescape_symbol(token), self.transformer.map_label(token)
        return next((name for name in spellings if name in self.nonterminals), None)

    def resolve_lhs(self, token: str) -> str:
        """Return the nonterminal that `token` denotes. Raise InputError if it has no rules."""
        lhs = self.find_nonterminal(token) or unescape_symbol(token)
        if lhs not in self.left_hand_sides:
            suggestion = format_suggestion(lhs, self.left_hand_sides)
            raise InputError(f"unknown nonterminal {lhs!r}{suggestion}")
        return lhs

    def resolve_symbol(self, token: str) -> Symbol:
        """Return the nonterminal that `token` denotes, or else the terminal."""
        if nonterminal := self.find_nonterminal(token):
            return nonterminal
        is_quoted = len(token) > 2 and re.fullmatch(QUOTED, token)
        return unquote_terminal(token) if is_quoted else Word(token)

    def resolve_lone_nonterminal(self, token: str) -> str:
        """Return the nonterminal for a query with no arrow."""
        lhs = self.resolve_lhs(token)
        if lhs not in self.grammar.rules:
            validate_unannotated_label(self.transformer, lhs)
        if self.transformer.list_annotated_labels(lhs):
            annotation = describe_annotated_labels(self.transformer, lhs)
            self.reporter.warn(f"{annotation}; showing only its unannotated rules")
        return lhs

    def resolve_rule(self, query: Rule) -> Rule:
        """Return the grammar's rule for `query`, or `query` itself if it is an unseen rule."""
        # In ". -> ." the second period is a terminal, although a nonterminal has that name.
        lexical = Rule(query.lhs, tuple(Word(get_symbol_text(symbol)) for symbol in query.rhs))
        if query not in self.grammar.weights and lexical in self.grammar.weights:
            return lexical
        transformer = self.transformer
        matches = transformer.find_matching_rules(map_terminals(query, transformer.map_word))
        if not matches:
            self.validate_unseen_rule(query)
            return query
        if any(match.lhs != query.lhs for match in matches):
            annotation = describe_annotated_labels(transformer, query.lhs)
            raise InputError(f"{annotation}; use one of those, as in {matches[-1]}")
        if len(matches) > 1:
            rules = format_truncated_list(list(map(str, matches)), 8, "; ")
            raise InputError(f"{query} is split by parent annotation; use one of these: {rules}")
        if matches != [query]:
            self.reporter.warn(f"read {query} as the transformed rule {matches[0]}")
        problem = self.describe_unknown_symbol(query)
        if problem and UNKNOWN in self.grammar.words:
            self.reporter.warn(problem)
        return matches[0]

    def describe_unknown_symbol(self, query: Rule) -> str | None:
        """Return a message about the first symbol of `query` that is not in the grammar."""
        for word in list_unknown_words(self.grammar, query):
            suggestion = format_suggestion(word, [*self.nonterminals, *self.grammar.words])
            return f"unknown symbol {word!r}{suggestion}"
        return None

    def validate_unseen_rule(self, query: Rule) -> None:
        """Raise InputError if `query` is not a possible rule over the grammar's symbols."""
        if problem := self.describe_unknown_symbol(query):
            raise InputError(problem)
        if query.nonterminals or query.lhs not in self.grammar.rules:
            validate_unannotated_label(self.transformer, query.lhs)


# ---- Formatting: numbers, paragraphs and tables --------------------------------------

UNSAFE_CHARACTER = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
MAX_FLOAT_LOG = 700  # a float can represent e^700 and e^-700, and little more
MAX_PARAGRAPH_WIDTH = 80
NO_BREAK_PLACEHOLDER = "\0"  # stands for a space at which a paragraph must not wrap


def escape_unsafe_characters(text: str) -> str:
    """Return `text` with \\u escapes for what a terminal would execute or XML forbids."""
    return UNSAFE_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def format_log(log_value: float, digits: int = 6) -> str:
    """Return exp(`log_value`) to `digits` significant digits, even beyond the range of a float.

    >>> format_log(log(0.25)), format_log(-1000)
    ('0.25', '5.07596e-435')
    """
    if log_value == -inf or abs(log_value) < MAX_FLOAT_LOG:
        # The last bits depend on the order of operations, and must not decide a rounding.
        value = float(f"{exp(log_value):.{max(digits, 11)}g}")
        return f"{value:.{digits}g}"
    context = Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX)
    return f"{context.normalize(context.exp(Decimal(log_value))):e}"


def format_simple_fraction(value: float) -> str:
    """Return a parenthesis like " (4/7)" if `value` has a denominator from 2 to 100, or else ""."""
    fraction = Fraction(value).limit_denominator(100)
    return f" ({fraction})" if not fraction.is_integer() and isclose(fraction, value) else ""


def format_weight(weight: float) -> str:
    """Return a count or `weight` in full, without floating-point noise."""
    return f"{weight:.12g}"


def format_division(grammar: Grammar, rule: Rule, operator: str = " / ") -> str:
    """Return the division that gives the probability of `rule`, or "" if there is none."""
    if rule.lhs in grammar.metadata.unscaled_nonterminals or rule.lhs not in grammar.rules:
        return ""
    numerator = format_weight(grammar.weights.get(rule, 0))
    denominator = format_weight(grammar.totals[rule.lhs])
    return numerator + operator + denominator


def format_probability(grammar: Grammar, rule: Rule) -> str:
    """Return the probability of `rule` to six significant digits."""
    return f"{grammar.probability.get(rule, 0):.6g}"


def format_probability_columns(grammar: Grammar, rule: Rule) -> tuple[str, str]:
    """Return the probability of `rule` as two table cells: "3 / 7 =" and "0.428571"."""
    division = format_division(grammar, rule)
    return f"{division} =" if division else "", format_probability(grammar, rule)


def format_factor(grammar: Grammar, rule: Rule) -> str:
    """Return the probability of `rule` as a factor of a product: "3/7" or "0.3"."""
    return format_division(grammar, rule, "/") or format_probability(grammar, rule)


def format_product(grammar: Grammar, rules: Derivation) -> str:
    """Return the product of the probabilities of `rules` as an equation."""
    factors = " * ".join(format_factor(grammar, rule) for rule in rules)
    value = format_log(compute_log_probability(grammar, rules))
    return value if factors == value else f"{factors} = {value}"


def get_display_width(text: str) -> int:
    """Return the terminal columns of `text`: 2 for a wide character, 0 for a combining mark."""
    if text.isascii():
        return len(text)
    spacing = [char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf")]
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def wrap_paragraph(text: str, width: int, label: str = "") -> str:
    """Return `text` wrapped to `width`, with a hanging indent after any `label`."""
    wrapper = textwrap.TextWrapper(min(width, MAX_PARAGRAPH_WIDTH), label, " " * len(label))
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    return wrapper.fill(text) or label.rstrip()


def compute_column_width(cells: Sequence[str], max_width: int) -> int | None:
    """Return the width of the widest of `cells` up to `max_width`, or None if all are empty."""
    if not any(cells):
        return None
    return max((width for width in map(get_display_width, cells) if width <= max_width), default=0)


def format_row(cells: Sequence[str], widths: Sequence[int | None], alignments: str) -> str:
    """Return one row of a table. After a cell that overflows, the row continues on a new line."""
    lines = []
    line = ""
    column_end = 0
    for index, (cell, width, alignment) in enumerate(zip(cells, widths, alignments, strict=True)):
        if width is None:
            continue
        column_end += 2 + width
        padding = width - get_display_width(cell)
        if padding < 0 and any(cells[index + 1 :]):
            lines.append(wrap_paragraph(cell, MAX_PARAGRAPH_WIDTH, line + "  "))
            line = " " * column_end
        elif alignment == "<":
            line += "  " + cell + " " * padding
        else:
            line += "  " + " " * padding + cell
    return "\n".join([*lines, line.rstrip()])


def format_table(rows: Sequence[Sequence[str]], alignments: str, max_column_width: int = 44) -> str:
    """Return `rows` in columns. `alignments` has "<" (left) or ">" (right) for each column."""
    widths = [compute_column_width(cells, max_column_width) for cells in zip(*rows, strict=True)]
    return "\n".join(format_row(cells, widths, alignments) for cells in rows)


def format_fields(fields: Mapping[str, str], width: int) -> str:
    """Return the names of `fields` in one column, and their wrapped values in another."""
    indent = max(map(len, fields)) + 2
    return "\n".join(wrap_paragraph(v, width, name.ljust(indent)) for name, v in fields.items())


def truncate_sentence(words: Iterable[str], width: int) -> str:
    """Return as many of `words` as fit in `width`, with "..." for the rest."""
    return textwrap.shorten(" ".join(words), width, placeholder=" ...")


def format_short_location(tree: TreebankEntry | EvaluationTree) -> str:
    """Return the location of `tree` without its directory, as in treebank.mrg:7."""
    return f"{os.path.basename(tree.file)}:{tree.line}"


# ---- Formatting: trees ---------------------------------------------------------------


def compute_child_offsets(
    children: Sequence[TreeNode],
    left_extent: Mapping[TreeNode, int],
    right_extent: Mapping[TreeNode, int],
    gap: int,
) -> list[int]:
    """Return the x offset of each child from its parent, with `gap` between their subtrees."""
    if not children:
        return []
    xs = [0]
    for previous, child in pairwise(children):
        xs.append(xs[-1] + right_extent[previous] + gap + left_extent[child])
    parent_x = xs[-1] // 2
    if central := [x for x in xs[1:-1] if abs(x - parent_x) <= gap]:
        parent_x = central[0]  # so that this branch is vertical
    return [x - parent_x for x in xs]


def compute_tree_layout(
    nodes: Sequence[TreeNode], get_width: Callable[[TreeNode], int], gap: int
) -> tuple[dict[TreeNode, int], int]:
    """Return the x coordinate of the centre of each of `nodes`, and the width of the tree."""
    offsets: dict[TreeNode, int] = {}  # from the parent
    left_extent: dict[TreeNode, int] = {}  # of each subtree, from the centre of its root
    right_extent: dict[TreeNode, int] = {}
    for node in reversed(nodes):
        width = get_width(node)
        left_extent[node] = width // 2
        right_extent[node] = width - width // 2
        child_offsets = compute_child_offsets(node.children, left_extent, right_extent, gap)
        for child, offset in zip(node.children, child_offsets, strict=True):
            offsets[child] = offset
            left_extent[node] = max(left_extent[node], left_extent[child] - offset)
            right_extent[node] = max(right_extent[node], right_extent[child] + offset)
    root = nodes[0]
    centres = {root: left_extent[root]}
    for node in nodes:
        for child in node.children:
            centres[child] = centres[node] + offsets[child]
    return centres, left_extent[root] + right_extent[root]


def draw_branches(parent_x: int, child_xs: Sequence[int]) -> str:
    """Return the line that connects a parent to its children, from the first child's column."""
    if len(child_xs) == 1:
        return "│"
    line = ["┬" if x in child_xs else "─" for x in range(child_xs[0], child_xs[-1] + 1)]
    line[0] = "┌"
    line[-1] = "┐"
    line[parent_x - child_xs[0]] = "┼" if parent_x in child_xs else "┴"
    return "".join(line)


def format_outline(nodes: Sequence[TreeNode], width: int) -> str:
    """Return `nodes` as an indented outline. A depth too large to indent is shown as a number."""
    max_indent = min(width, MAX_PARAGRAPH_WIDTH) // 2
    lines = []
    printed: set[TreeNode] = set()
    for node in nodes:
        if node in printed:
            continue
        line_nodes = [node] if node.is_phrase else [node, *node.children]
        printed.update(line_nodes)
        labels = [n.label if n.rule else str(Word(n.label)) for n in line_nodes]
        indent = "  " * node.depth
        if len(indent) > max_indent:
            indent = f"({node.depth}) ".rjust(max_indent)
        lines.append(wrap_paragraph(" ".join(labels), width, indent))
    return "\n".join(lines)


def draw_tree(tree: ScoredDerivation, width: int) -> str:
    """Return `tree` in box-drawing characters, or as an outline if it is wider than `width`."""
    nodes = build_tree(tree.derivation, tree.words)
    x, tree_width = compute_tree_layout(nodes, lambda n: max(1, get_display_width(n.label)), gap=2)
    if tree_width > width:
        return format_outline(nodes, width)
    leaf_row = 2 * max(node.depth for node in nodes)  # rows of labels and of branches alternate
    lines = [""] * (leaf_row + 1)

    def append_text(row: int, column: int, text: str) -> None:
        lines[row] += " " * (column - get_display_width(lines[row])) + text

    for node in nodes:  # preorder fills each row from left to right
        label_row = 2 * node.depth if node.rule else leaf_row
        for row in range(2 * node.depth, label_row):
            append_text(row, x[node], "│")
        append_text(label_row, x[node] - get_display_width(node.label) // 2, node.label)
        if child_xs := [x[child] for child in node.children]:
            append_text(label_row + 1, child_xs[0], draw_branches(x[node], child_xs))
    return "\n".join(lines)


def format_nested(tree: AnyTree, format_opening: Callable[[TreeNode], str], closing: str) -> str:
    """Return `tree` on one line: `format_opening` of each node, and `closing` after a subtree."""
    parts = []
    open_count = 0
    for node in build_tree(tree.derivation, tree.words):
        parts.append(closing * (open_count - node.depth) + " " + format_opening(node))
        open_count = node.depth + 1 if node.rule else node.depth
    return "".join(parts).lstrip(" ") + closing * open_count


def format_bracketed(tree: AnyTree) -> str:
    """Return `tree` in treebank notation: (S (NP I) (VP eat))"""

    def format_opening(node: TreeNode) -> str:
        return "(" + escape_leaf(node.label) if node.rule else escape_leaf(node.label)

    return format_nested(tree, format_opening, ")")


def format_tree(tree: ScoredDerivation, width: int) -> str:
    """Return a drawing of `tree`, followed by its bracketed form."""
    return f"{draw_tree(tree, width)}\n\n{format_bracketed(tree)}"


# ---- Formatting: rules and their estimates -------------------------------------------

MAX_UNTRUNCATED_RULES = 200
MAX_UNTRUNCATED_TREES = 30


def select_rules(
    grammar: Grammar, nonterminals: Collection[str], k: int | None
) -> dict[str, list[Rule]]:
    """Return the `k` most probable rules of each nonterminal. The default suits their number."""
    if k is None and sum(len(grammar.rules[lhs]) for lhs in nonterminals) > MAX_UNTRUNCATED_RULES:
        k = 5 if len(nonterminals) > 1 else 20
    return {lhs: grammar.rules[lhs][:k] for lhs in nonterminals}


def format_rules(grammar: Grammar, rules_by_lhs: Mapping[str, list[Rule]]) -> str:
    """Return a table of `rules_by_lhs` with their probabilities."""
    rows = []
    for lhs, rules in rules_by_lhs.items():
        rows += [(str(rule), *format_probability_columns(grammar, rule)) for rule in rules]
        if omitted_count := len(grammar.rules[lhs]) - len(rules):
            rows.append((f"... {omitted_count:,} more for {lhs} (--top)", "", ""))
        rows.append(("", "", ""))
    return format_table(rows[:-1], "<><")


def describe_inconsistency(grammar: Grammar) -> str:
    """Return a statement of the probability that a derivation terminates, or "" if it is 1."""
    if grammar.metadata.is_estimated or not grammar.is_proper():  # an MLE is always consistent
        return ""
    q = compute_nontermination_probability(grammar)
    if not q:
        return ""
    if q > 1 - 1e-9 and grammar.start in find_generating_nonterminals(grammar):
        probability = "below 1e-09"  # it is positive, although 1 - q may round to 0
    elif q > 1e-6:
        probability = f"{1 - q:.6g}{format_simple_fraction(1 - q)}"
    else:  # six digits would round it to 1
        probability = f"1 - {q:.2g}"
    return f"a derivation terminates with probability {probability}"


def format_grammar(grammar: Grammar, tree_count: int, k: int | None, width: int) -> str:
    """Return a summary of `grammar`, and the `k` most probable rules of each nonterminal."""
    words = sorted(grammar.words, key=lambda word: -grammar.words[word])
    fields = {
        "Start symbol": grammar.start,
        "Nonterminals": f"{len(grammar.rules):,}: {format_truncated_list(grammar.rules, 120, ' ')}",
        "Terminals": f"{len(words):,}: {format_truncated_list(words, 60, ' ')}",
        "Arity": f"{max(len(rule.rhs) for rule in grammar.weights)} (the longest right-hand side)",
        "Rules": f"{len(grammar.weights):,}",
    }
    if grammar.metadata.is_estimated:
        fields["Rules"] += f", from {format_count(tree_count, 'tree')}"
        fields["Estimate"] = "maximum likelihood: P(A -> beta) = count(A -> beta) / count(A)"
    possible_rules = (rule for rule, p in grammar.probability.items() if p)
    reachable = set(list_reachable(build_dependency_graph(possible_rules), grammar.start))
    if unreachable := [lhs for lhs in grammar.rules if lhs not in reachable]:
        names = format_truncated_list(unreachable, 120, " ")
        fields["Unreachable"] = f"from {grammar.start}: {names}"
    if inconsistency := describe_inconsistency(grammar):
        fields["Inconsistent"] = inconsistency
    rules = format_rules(grammar, select_rules(grammar, grammar.rules, k))
    return f"{format_fields(fields, width)}\n\n{rules}"


class RuleOccurrences(NamedTuple):
    """A tree of the treebank, and the number of times that a rule occurs in it."""

    entry: TreebankEntry
    frequency: int


def find_occurrences(
    treebank: Sequence[TreebankEntry], lhs: str, rule: Rule | None
) -> list[RuleOccurrences]:
    """Return the trees of `treebank` that contain `rule`; if it is None, any rule for `lhs`."""
    occurrences = []
    for entry in treebank:
        if rule:
            frequency = entry.derivation.count(rule)
        else:
            frequency = sum(1 for other in entry.derivation if other.lhs == lhs)
        if frequency:
            occurrences.append(RuleOccurrences(entry, frequency))
    return occurrences


def format_occurrences(
    treebank: Sequence[TreebankEntry], lhs: str, rule: Rule | None, width: int
) -> str:
    """Return a table of the trees that the count of `rule`, or else of `lhs`, comes from."""
    occurrences = find_occurrences(treebank, lhs, rule)
    if not occurrences:
        return f"{rule} occurs in no tree."
    shown = occurrences if len(occurrences) <= MAX_UNTRUNCATED_TREES else occurrences[:10]
    location_width = max(len(format_short_location(entry)) for entry, _ in shown)
    sentence_width = max(20, min(width, MAX_PARAGRAPH_WIDTH) - location_width - 10)
    rows = [("tree", "count", "sentence")]
    for entry, frequency in shown:
        sentence = truncate_sentence(get_yield(entry.derivation), sentence_width)
        rows.append((format_short_location(entry), str(frequency), sentence))
    if omitted := occurrences[len(shown) :]:
        rows.append((f"{len(omitted):,} more", str(sum(o.frequency for o in omitted)), ""))
    total = format_count(sum(o.frequency for o in occurrences), "time")
    trees = f"{len(occurrences):,} of {format_count(len(treebank), 'tree')}"
    return f"{rule or lhs} occurs {total}, in {trees}:\n{format_table(rows, '<><')}"


def format_total(grammar: Grammar, lhs: str, shown: Sequence[Rule]) -> str:
    """Return the total weight of `lhs` as a sum, with one term for all the rules not `shown`."""
    terms = [format_weight(grammar.weights[rule]) for rule in shown]
    if omitted := grammar.rules[lhs][len(shown) :]:
        omitted_weight = fsum(grammar.weights[rule] for rule in omitted)
        terms.append(f"{format_weight(omitted_weight)} for the other rules")
    total = format_weight(grammar.totals[lhs])
    return f"{' + '.join(terms)} = {total}" if len(terms) > 1 else total


def format_estimate(
    grammar: Grammar, lhs: str, rule: Rule | None, k: int | None, width: int
) -> str:
    """Return the top `k` rules for `lhs`, their total weight, and the estimate for any `rule`."""
    shown = select_rules(grammar, [lhs], k)
    quantity = "count" if grammar.metadata.is_estimated else "weight"
    total = f"{quantity}({lhs}) = {format_total(grammar, lhs, shown[lhs])}"
    if lhs in grammar.metadata.unscaled_nonterminals:
        result = "The probabilities are as given in the grammar file."
        if rule:
            result = f"P({rule}) = {format_probability(grammar, rule)}. {result}"
    elif rule:
        result = (
            f"P({rule}) = {quantity}({rule}) / {quantity}({lhs}) = "
            f"{format_division(grammar, rule)} = {format_probability(grammar, rule)}"
        )
    else:
        divisor = format_weight(grammar.totals[lhs])
        result = f"Each probability is its rule's {quantity} divided by {divisor}."
    rules = f"The rules for {lhs}:\n{format_rules(grammar, shown)}"
    return f"{rules}\n\n{wrap_paragraph(total, width)}\n{wrap_paragraph(result, width)}"


# ---- Formatting: derivations and parses ----------------------------------------------

MAX_DERIVATION_COLUMN_WIDTH = 24  # a longer rule gets its own line


def format_right_context(node: TreeNode, width: int) -> str:
    """Return the symbols after `node` in its sentential form, until they exceed `width`."""
    text = ""
    successor = node.successor
    while successor and len(text) <= width:
        text += " " + successor.label
        successor = successor.successor
    return text


def truncate_contexts(left: str, right: str, width: int) -> tuple[str, str]:
    """Return `left` and `right` cut to a total `width`, between words at their outer ends."""
    left_width = max(width // 2, width - len(right), len(" ... "))
    if len(left) > left_width:
        _, _, kept = left[len(" ...") - left_width :].partition(" ")
        left = " ... " + kept
    right_width = max(width - len(left), len(" ..."))
    if len(right) > right_width:
        kept, _, _ = right[: right_width - len("...")].rpartition(" ")
        right = kept + " ..."
    return left, right


def format_sentential_forms(tree: ScoredDerivation, width: int) -> Iterator[str]:
    """Yield the sentential form before each step, with the [nonterminal] that it rewrites."""
    terminals = ""
    for node in build_tree(tree.derivation, tree.words):
        if not node.rule:
            terminals = f"{terminals[-width:]} {node.label}"
            continue
        focus = f"[{node.label}]"
        right_context = format_right_context(node, width)
        left, right = truncate_contexts(terminals, right_context, width - len(focus))
        yield f"{left.strip()} {focus}{right}".lstrip()


def format_derivation(grammar: Grammar, tree: ScoredDerivation, width: int) -> str:
    """Return the leftmost derivation of `tree` step by step, then its yield and probability."""
    rows = [["step", "rule", "", "P"]]
    for step, rule in enumerate(tree.derivation, 1):
        p = grammar.probability.get(rule, 0)
        rows.append([str(step), str(rule), format_division(grammar, rule, "/"), f"{p:.3g}"])
    form_width = min(width, 100) - 2
    for cells in zip(*rows, strict=True):
        form_width -= 2 + max(len(c) for c in cells if len(c) <= MAX_DERIVATION_COLUMN_WIDTH)
    forms = ["sentential form, [rewritten]", *format_sentential_forms(tree, max(20, form_width))]
    for row, form in zip(rows, forms, strict=True):
        row.append(form)
    table = format_table(rows, "><><<", MAX_DERIVATION_COLUMN_WIDTH)
    fields = {
        "Yield": " ".join(tree.words),
        "Probability": format_product(grammar, tree.derivation),
    }
    return f"{table}\n\n{format_fields(fields, width)}"


def list_missing_rules(grammar: Grammar, tree: ScoredDerivation) -> list[Rule]:
    """Return the distinct rules of `tree` that are not in `grammar`."""
    return [rule for rule in dict.fromkeys(tree.derivation) if rule not in grammar.weights]


def explain_score(grammar: Grammar, tree: ScoredDerivation) -> Iterator[str]:
    """Yield the reasons that `tree` has probability 0, or is not a complete sentence."""
    for rule in list_missing_rules(grammar, tree):
        missing = [f"the rule {rule}"]
        if rule.lhs not in grammar.rules:
            missing.append(
                f"the nonterminal {rule.lhs}{format_suggestion(rule.lhs, grammar.rules)}"
            )
        for word in list_unknown_words(grammar, rule):
            missing.append(f"the terminal {word!r}{format_suggestion(word, grammar.words)}")
        yield f"the probability is 0 because the grammar lacks {', and '.join(missing)}"
    root = tree.derivation[0].lhs
    if root != grammar.start:
        yield f"the root is {root}, not {grammar.start}, so this is P(tree | {root})"


def is_tie(first: float, second: float) -> bool:
    """Return whether two log probabilities are equal up to rounding."""
    return isclose(first, second, rel_tol=1e-14, abs_tol=10**-TIE_DIGITS)


class ParseCaption(NamedTuple):
    """What is stated above a parse."""

    rank: int
    log_probability: float
    posterior: float
    tied_rank: int | None  # of an adjacent parse with the same probability


def caption_parses(result: ParseResult) -> Iterator[tuple[ParseCaption, ScoredDerivation]]:
    """Yield each parse of `result` with its caption."""
    log_ps = {rank: parse.log_probability for rank, parse in enumerate(result.parses, 1)}
    for rank, parse in enumerate(result.parses, 1):
        ties = (r for r in (rank - 1, rank + 1) if r in log_ps and is_tie(log_ps[r], log_ps[rank]))
        posterior = result.compute_posterior(parse)
        yield ParseCaption(rank, parse.log_probability, posterior, next(ties, None)), parse


def format_caption(
    caption: ParseCaption, format_number: Callable[[str], str] = str, bar: str = "|"
) -> str:
    """Return the text of `caption`, with `format_number` applied to its numbers."""
    probability = format_number(format_log(caption.log_probability))
    posterior = format_number(f"{caption.posterior:.4g}")
    posterior += format_simple_fraction(caption.posterior)
    tie = f", tied with parse {caption.tied_rank}" if caption.tied_rank else ""
    numbers = f"P(tree) = {probability}, P(tree {bar} sentence) = {posterior}"
    return f"Parse {caption.rank}: {numbers}{tie}"


def format_rule_difference(grammar: Grammar, rule_lists: Iterable[Derivation]) -> str:
    """Return a table of the rules that only the first parse has, and only the second."""
    table = []
    for rank, rules in enumerate(rule_lists, 1):
        rows = [(str(rule), *format_probability_columns(grammar, rule)) for rule in rules]
        if len(rules) != 1:
            product = format_log(compute_log_probability(grammar, rules))
            rows.append(("product" if rules else "(no rules)", "", product))
        table.append((f"parse {rank}", *rows[0]))
        table += [("", *row) for row in rows[1:]]
    return format_table(table, "<<><")


def format_ratio(first_log_p: float, second_log_p: float) -> str:
    """Return the ratio of two probabilities, with enough digits to distinguish them."""
    digits = 6
    outcome = ": a tie."
    if not is_tie(first_log_p, second_log_p):
        digits = max(6, 3 - int(log10(abs(first_log_p - second_log_p))))
        outcome = ", in favour of parse 1."
    division = f"{format_log(first_log_p, digits)} / {format_log(second_log_p, digits)}"
    return f"The ratio is {division} = {format_log(first_log_p - second_log_p, digits)}{outcome}"


def explain_ranking(
    grammar: Grammar, first: ScoredDerivation, second: ScoredDerivation, width: int
) -> str:
    """Return the reason that the `first` parse is more probable than the `second`, or ties."""
    shared = Counter(first.derivation) & Counter(second.derivation)
    only_first = list((Counter(first.derivation) - shared).elements())
    only_second = list((Counter(second.derivation) - shared).elements())
    if not only_first and not only_second:
        reason = "they use the same rules equally often, so they tie under any probabilities"
        return wrap_paragraph(f"Parses 1 and 2 tie: {reason}.", width)
    first_log_p = compute_log_probability(grammar, only_first)
    second_log_p = compute_log_probability(grammar, only_second)
    heading = (
        "Why parses 1 and 2 tie."
        if is_tie(first_log_p, second_log_p)
        else "Why parse 1 is more probable."
    )
    if shared:
        rules = format_count(shared.total(), "rule")
        heading += f" After cancelling {rules} common to both, these remain:"
    else:
        heading += " They have no rule in common:"
    conclusion = format_ratio(first_log_p, second_log_p)
    if all(len(rule.nonterminals) == len(rule.rhs) for rule in only_first + only_second):
        conclusion += (
            " All the lexical rules cancel, so the ratio does not depend on the words. This follows"
            " from the independence assumption of a PCFG."
        )
    table = format_rule_difference(grammar, [only_first, only_second])
    return f"{wrap_paragraph(heading, width)}\n{table}\n{wrap_paragraph(conclusion, width)}"


def format_parse_result(result: ParseResult, width: int) -> str:
    """Return a sentence's probability, its best parses, and why the first one ranks first."""
    parses = result.parses
    parse_count = f"{result.parse_count:,}"
    if result.parse_count == inf:
        parse_count = "infinitely many, because of a cycle of unary rules"
    if result.has_more_parses:
        parse_count += f"; showing the top {len(parses):,}"
    fields = {
        "Sentence": " ".join(result.words),
        "P(sentence)": f"{format_log(result.log_probability)}, the sum over all "
        "parses (inside probability)",
        "Parses": parse_count,
    }
    blocks = [format_fields(fields, width)]
    for caption, parse in caption_parses(result):
        blocks += [wrap_paragraph(format_caption(caption), width), format_tree(parse, width)]
    if len(parses) > 1:
        blocks.append(explain_ranking(result.parser.grammar, parses[0], parses[1], width))
    return "\n\n".join(blocks)


def find_maximal_spans(chart: AnyChart) -> list[tuple[int, int]]:
    """Return the spans with a nonterminal that are inside no other such span, longest first."""
    spans = []
    covered_end = 0
    word_count = len(chart.words)
    for start in range(word_count):
        for end in range(word_count, max(start, covered_end), -1):
            if chart.list_nonterminals(start, end):
                spans.append((start, end))
                covered_end = end
                break
    return sorted(spans, key=lambda span: span[1] - span[0], reverse=True)


def explain_parse_failure(parser: Parser, words: Sequence[str], chart: AnyChart) -> str:
    """Return the error for `words` with no parse: the unknown words, or the longest phrases."""
    grammar = parser.grammar
    prefix = f"no parse for {truncate_sentence(words, 60)!r}"
    vocabulary = parser.tokenizer.vocabulary
    if unknown := [word for word in dict.fromkeys(chart.words) if word not in vocabulary]:
        suggested = [f"{word!r}{format_suggestion(word, grammar.words)}" for word in unknown[:3]]
        listed = ", ".join([*suggested, *map(repr, unknown[3:])])
        remedy = ""
        if grammar.metadata.is_estimated:
            if Transform.REPLACE_RARE_WORDS not in grammar.metadata.transforms:
                remedy = "; use --unknown to allow unknown words"
        elif names := [word for word in unknown if word in grammar.rules]:
            remedy = f"; {names[0]} is a nonterminal here; {suggest_quoting(names[0])}"
        return f"{prefix}: the grammar has no terminal {listed}{remedy}"
    phrases = []
    for start, end in find_maximal_spans(chart):
        labels = [str(item.label) for item in chart.list_nonterminals(start, end)]
        phrases.append(f"{' '.join(words[start:end])!r} ({format_truncated_list(labels, 3)})")
    detail = "no span is a constituent"
    if phrases:
        subject = "constituent is" if len(phrases) == 1 else "constituents are"
        detail = f"the longest {subject} {format_truncated_list(phrases, 5)}"
    if chart.list_nonterminals(0, len(words)):
        detail += "; use --start to choose another start symbol"
    return f"{prefix}: no {grammar.start} spans the sentence; {detail}"


# ---- Formatting: evaluation ----------------------------------------------------------

MAX_MISMATCH_RATE = 0.04  # of brackets; rare labels stay below it if the label sets agree


def count_labels(bracket_sets: Iterable[Counter[Bracket]]) -> Counter[str]:
    """Return how many of the brackets in `bracket_sets` have each label."""
    return Counter(bracket.label for brackets in bracket_sets for bracket in brackets.elements())


def check_label_sets(result: Evaluation, candidate_labels: Iterable[str]) -> Iterator[str]:
    """Yield warnings if the gold trees and the `candidate_labels` follow different conventions."""
    gold = count_labels(sentence.gold_brackets for sentence in result.sentences)
    candidate = count_labels(sentence.candidate_brackets for sentence in result.sentences)
    gold_labels = {rule.lhs for sentence in result.sentences for rule in sentence.gold.derivation}
    unknown_labels = [label for label, _ in candidate.most_common() if label not in gold_labels]
    bracket_count = sum(candidate[label] for label in unknown_labels)
    if bracket_count > MAX_MISMATCH_RATE * candidate.total():
        yield (
            f"labels that no gold tree has occur in {bracket_count:,} of "
            f"{format_count(candidate.total(), 'candidate bracket')}: "
            f"{format_truncated_list(unknown_labels, 5)}"
        )
    tagged_labels = [label for label, _ in gold.most_common() if has_function_tag(label)]
    bracket_count = sum(gold[label] for label in tagged_labels)
    has_tagged_candidate = any(map(has_function_tag, candidate_labels))
    if bracket_count > MAX_MISMATCH_RATE * gold.total() and not has_tagged_candidate:
        yield (
            f"function tags occur in {bracket_count:,} of "
            f"{format_count(gold.total(), 'gold bracket')}, but in no candidate: "
            f"{format_truncated_list(tagged_labels, 5)}; use --strip-tags to remove them"
        )


def check_alignment(pairs: Sequence[tuple[EvaluationTree, EvaluationTree | None]]) -> Iterator[str]:
    """Yield warnings about the (gold, candidate) `pairs` with no candidate, or different words."""
    if failed := [gold for gold, candidate in pairs if not candidate]:
        yield (
            f"{failed[0].location}: no parse for this gold tree, so its brackets are false "
            f"negatives ({len(failed):,} of {format_count(len(pairs), 'gold tree')} in total)"
        )
    substitutions = []
    for gold, candidate in pairs:
        if candidate and candidate.words != gold.words:
            for word, gold_word in zip(candidate.words, gold.words, strict=True):
                if word != gold_word:
                    substitutions.append((candidate.location, word, gold_word))
    if substitutions:
        location, word, gold_word = substitutions[0]
        total = format_count(len(substitutions), "substitution")
        yield f"{location}: accepted {word!r} for the gold word {gold_word!r} ({total} in total)"


def check_tagging(result: Evaluation) -> Iterator[str]:
    """Yield a warning that says which nodes are brackets, unless all the trees are tagged."""
    if result.parsed and result.is_gold_tagged != result.are_candidates_tagged:
        tagged_set = "gold trees" if result.is_gold_tagged else "candidates"
        yield (
            f"only the {tagged_set} are part-of-speech tagged, so a candidate's node over a single "
            "word counts as a bracket only if a gold bracket has its label"
        )
    elif not result.is_gold_tagged:
        yield "the gold trees are not fully part-of-speech tagged, so every node is a bracket"
    elif result.untagged_gold_count:
        yield (
            f"a word has no part-of-speech tag in {result.untagged_gold_count:,} of "
            f"{format_count(result.gold_count, 'gold tree')}; most trees are tagged, so a node "
            "over a single word does not count as a bracket"
        )


def format_percentage(value: float, denominator: int) -> str:
    """Return the end of an equation for the fraction `value`, as in " = 94.7%"."""
    return f" = {value:.1%}" if denominator else ", taken as 0"


def format_label_counts(bracket_sets: Iterable[Counter[Bracket]]) -> str:
    """Return the most frequent labels in `bracket_sets`, each with its count."""
    counts = count_labels(bracket_sets).most_common()
    return (
        format_truncated_list([f"{label} {frequency:,}" for label, frequency in counts], 5)
        or "none"
    )


def format_tagging_accuracy(result: Evaluation) -> str:
    """Return the tagging accuracy with its fraction, or the reason that it is undefined."""
    if result.tagging_accuracy is None:
        return "undefined: it needs tagged gold trees and tagged candidates"
    correct_count, word_count = result.count_correct_tags()
    return f"{correct_count} of {format_count(word_count, 'word')} = {result.tagging_accuracy:.1%}"


def format_evaluation(result: Evaluation, excluded: str, width: int) -> str:
    """Return the PARSEVAL measures with their fractions. `excluded` describes unscored trees."""
    matched, candidate, gold = result.labelled
    precision = f"{matched} / {candidate}{format_percentage(result.precision, candidate)}"
    recall = f"{matched} / {gold}{format_percentage(result.recall, gold)}"
    f1 = f"2 * {matched} / ({candidate} + {gold}){format_percentage(result.f1, candidate + gold)}"
    unlabelled = result.unlabelled
    sentences = format_count(len(result.sentences), "sentence")
    labelled = {
        "Precision": f"matched / candidate = {precision}",
        "Recall": f"matched / gold = {recall}",
        "F1": f"2 * matched / (candidate + gold) = {f1}",
    }
    fields = {
        "Unlabelled": f"{unlabelled.matched} matched: precision {unlabelled.precision:.1%}, "
        f"recall {unlabelled.recall:.1%}, F1 {unlabelled.f1:.1%}",
        "Crossing brackets": f"{result.crossing_brackets:,} of "
        f"{format_count(candidate, 'candidate bracket')}",
        "Tagging accuracy": format_tagging_accuracy(result),
        "Exact match": f"{result.exact_match_count:,} of {sentences}",
        "No parse": f"{len(result.sentences) - len(result.parsed):,} of {sentences}",
        "False negatives": format_label_counts(s.false_negatives for s in result.sentences),
        "False positives": format_label_counts(s.false_positives for s in result.sentences),
    }
    if excluded:
        fields["Excluded"] = excluded
    heading = "PARSEVAL, on labelled brackets"
    return f"{heading}\n{format_fields(labelled, width)}\n\n{format_fields(fields, width)}"


def format_sentence_evaluation(sentence: SentenceEvaluation, width: int) -> str:
    """Return the matched and unmatched brackets of one `sentence`."""
    heading = f"{format_short_location(sentence.gold)}  {' '.join(sentence.gold.words)}"
    lines = [wrap_paragraph(heading if sentence.candidate else f"{heading} (no parse)", width)]
    groups = {
        "matched": sentence.matched,
        "false negatives": sentence.false_negatives,
        "false positives": sentence.false_positives,
    }
    for name, brackets in groups.items():
        spans = [
            f"{label}{NO_BREAK_PLACEHOLDER}{start}-{end}"
            for label, start, end in brackets.elements()
        ]
        lines.append(wrap_paragraph(", ".join(spans) or "none", width, f"  {name:17}"))
    return "\n".join(lines).replace(NO_BREAK_PLACEHOLDER, " ")


# ---- Formatting: the chart -----------------------------------------------------------

MAX_SMALL_GRAMMAR_RULES = 500  # the chart of a larger grammar is truncated more


def list_filled_spans(chart: AnyChart) -> list[tuple[int, int]]:
    """Return the spans of `chart` that have a nonterminal, shortest first."""
    spans = [span for span, cell in chart.cells.items() if any(isinstance(s, str) for s in cell)]
    return sorted(spans, key=lambda span: (span[1] - span[0], span[0]))


def format_rule_application(application: RuleApplication) -> str:
    """Return the rule and splits of `application`, and the product for its Viterbi score."""
    text = str(application.rule)
    if application.splits:
        text += f", split at {', '.join(map(str, application.splits))}"
    text += f": {' * '.join(map(format_log, application.viterbi_factors))}"
    if len(application.viterbi_factors) > 1:
        text += f" = {format_log(fsum(application.viterbi_factors))}"
    return text


def format_inside_factors(application: RuleApplication) -> list[str]:
    """Return the factors of a term of an inside sum, or only its value if that has been shown."""
    factors = list(map(format_log, application.inside_factors))
    if factors == list(map(format_log, application.viterbi_factors)):
        return [format_log(fsum(application.viterbi_factors))]
    return factors


class CellLine(NamedTuple):
    """A line of a cell in a figure of the chart: a `label`, then a `number` and a `suffix`."""

    label: str
    number: str = ""
    suffix: str = ""
    is_in_best_parse: bool = False

    def __str__(self) -> str:
        return f"{self.label} {self.number}{self.suffix}".rstrip()


class ChartView:
    """The part of a chart to show: `k` nonterminals for a cell, and `k` rules for each."""

    def __init__(self, result: ParseResult):
        self.chart = result.chart
        self.words = result.words
        self.k = 12 if len(result.parser.grammar.weights) <= MAX_SMALL_GRAMMAR_RULES else 3
        self.application_counts: dict[ChartItem, int] = {}
        self.best_parse_items: set[ChartItem] = set()
        if result.parses:
            best = result.parses[0]
            nodes = build_tree(best.derivation, best.words)
            self.best_parse_items = {ChartItem(n.label, n.start, n.end) for n in nodes if n.rule}

    @property
    def legend(self) -> str:
        """The one-line legend for a figure of the chart."""
        legend = "CKY chart: Viterbi probability (inside probability, if different)"
        return f"{legend}; best parse in bold" if self.best_parse_items else legend

    def select_items(self, start: int, end: int) -> tuple[list[ChartItem], int]:
        """Return a cell's top items and those of the best parse, and the number of the others."""
        items = self.chart.list_nonterminals(start, end)
        shown = items[: self.k] + [i for i in items[self.k :] if i in self.best_parse_items]
        return shown, len(items) - len(shown)

    def format_scores(self, item: ChartItem) -> tuple[str, str]:
        """Return the Viterbi probability and the inside probability of `item`."""
        viterbi = format_log(self.chart.get_viterbi_log_probability(item))
        return viterbi, format_log(self.chart.get_inside_log_probability(item))

    def explain_item(self, item: ChartItem) -> Iterator[tuple[str, str]]:
        """Yield a label and a text for each rule application of `item`, then for the inside sum."""
        best, *others = iterate_rule_applications(self.chart, item, self.k)
        yield "max", format_rule_application(best)
        viterbi = self.chart.get_viterbi_log_probability(item)
        for application in others:
            label = "tied" if is_tie(fsum(application.viterbi_factors), viterbi) else "lower"
            yield label, format_rule_application(application)
        terms = list(map(format_inside_factors, [best, *others]))
        total_count = count_rule_applications(self.chart, item, self.application_counts)
        if omitted_count := total_count - len(terms):
            yield "...", f"{format_count(omitted_count, 'more term')}, none higher"
            terms.append([f"({format_count(omitted_count, 'more term')})"])
        if len(terms) > 1 or len(terms[0]) > 1:
            inside = format_log(self.chart.get_inside_log_probability(item))
            yield "inside", f"{' + '.join(map(' * '.join, terms))} = {inside}"

    def format_cell(self, start: int, end: int, width: int) -> str:
        """Return the step-by-step calculation of the cell from `start` to `end`."""
        lines = [wrap_paragraph(" ".join(self.words[start:end]), width, f"{start}-{end}  ")]
        items, omitted_count = self.select_items(start, end)
        for item in items:
            viterbi, inside = self.format_scores(item)
            lines.append(f"  {item.label}: Viterbi {viterbi}, inside {inside}")
            for label, text in self.explain_item(item):
                lines.append(wrap_paragraph(text, width, f"    {label:7}"))
        if omitted_count:
            lines.append(f"  ... and {omitted_count:,} more, not shown")
        return "\n".join(lines)

    def format_text(self, width: int) -> Iterator[str]:
        """Yield a legend, and then the calculation of each cell."""
        legend = (
            "CKY chart. For each span and nonterminal, the Viterbi probability is the maximum, "
            "over rules and split points, of P(rule) times the Viterbi probabilities of the "
            "children; max marks the best term. The inside probability is the sum of P(rule) "
            "times the children's inside probabilities. Empty cells are omitted."
        )
        positions = " ".join(f"({position}) {word}" for position, word in enumerate(self.words))
        positions += f" ({len(self.words)})"
        yield f"{wrap_paragraph(legend, width)}\n{wrap_paragraph(positions, width, '  ')}"
        for start, end in list_filled_spans(self.chart):
            yield self.format_cell(start, end, width)

    def list_cell_lines(self, start: int, end: int) -> list[CellLine]:
        """Return the contents of the cell from `start` to `end`, for a figure."""
        lines = []
        items, omitted_count = self.select_items(start, end)
        for item in items:
            viterbi, inside = self.format_scores(item)
            is_in_best_parse = item in self.best_parse_items
            lines.append(CellLine(str(item.label), viterbi, is_in_best_parse=is_in_best_parse))
            if inside != viterbi:
                lines.append(CellLine("(inside", inside, ")"))
        if omitted_count:
            lines.append(CellLine(f"and {omitted_count:,}", suffix="more"))
        return lines

    def list_rows(self) -> list[dict[int, list[CellLine]]]:
        """Return the upper-triangular table: for each start position, its cells by end position."""
        word_count = len(self.words)
        return [
            {end: self.list_cell_lines(start, end) for end in range(start + 1, word_count + 1)}
            for start in range(word_count)
        ]


# ---- Formatting: grammar files, CSV and JSON -----------------------------------------

# The characters of a nonterminal that a grammar reader or a spreadsheet would take as syntax.
ESCAPED_CHARACTER = r"""[|\[\]\\#]|^['"‘’“”%=+@→⟶–—-]|^\$(?=")"""
BYTE_ORDER_MARK = "\ufeff"  # tells Excel that a CSV file is UTF-8

type Json = dict[str, object]


def serialize_symbol(symbol: Symbol) -> str:
    """Return `symbol` as a grammar file has it: quoted, or with backslash escapes."""
    if isinstance(symbol, str):
        return re.sub(ESCAPED_CHARACTER, r"\\\g<0>", symbol)
    is_valid_text = not re.search(INVALID_GRAMMAR_CHARACTER, symbol.text)
    return str(symbol) if is_valid_text else "$" + json.dumps(symbol.text)


def format_grammar_file(grammar: Grammar) -> str:
    """Return `grammar` as a file that loads unchanged. It has no exponents, which NLTK rejects."""
    lines = [f"%start {serialize_symbol(grammar.start)}"]
    flags = [transform.value for transform in Transform if transform in grammar.metadata.transforms]
    if not grammar.is_proper():
        flags.append(IMPROPER_FLAG)
    if flags:
        lines.append(
            f"# pcfg grammar version {GRAMMAR_FORMAT_VERSION}, made with {' '.join(flags)}"
        )
    serialize = cache(serialize_symbol)
    for rule, p in grammar.probability.items():
        symbols = [serialize(rule.lhs), "->", *map(serialize, rule.rhs)]
        lines.append(f"{' '.join(symbols)} [{Decimal(repr(p)):f}]")
    if artificial := " ".join(map(serialize, grammar.metadata.artificial_rules)):
        wrapped = wrap_paragraph(artificial, MAX_PARAGRAPH_WIDTH)
        lines.append(textwrap.indent(wrapped, "# helpers: "))
    return "\n".join(lines)


def format_csv(grammar: Grammar, rules: Iterable[Rule]) -> str:
    """Return `rules` as CSV. Symbols are escaped, so a spreadsheet evaluates none as a formula."""
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["lhs", "rhs", "count", "total", "probability"])
    is_estimated = grammar.metadata.is_estimated
    for rule in rules:
        lhs = serialize_symbol(rule.lhs)
        rhs = " ".join(map(serialize_symbol, rule.rhs))
        rule_count = grammar.weights[rule] if is_estimated else None
        lhs_count = round(grammar.totals[rule.lhs]) if is_estimated else None
        writer.writerow([lhs, rhs, rule_count, lhs_count, grammar.probability[rule]])
    return BYTE_ORDER_MARK + output.getvalue().rstrip("\n")


def serialize_rule(grammar: Grammar, rule: Rule) -> Json:
    """Return the JSON object for `rule`. Its count is null for a grammar file."""
    return {
        "lhs": rule.lhs,
        "rhs": [s if isinstance(s, str) else {"word": s.text} for s in rule.rhs],
        "count": grammar.weights.get(rule, 0) if grammar.metadata.is_estimated else None,
        "probability": grammar.probability.get(rule, 0.0),
    }


def serialize_estimate(
    grammar: Grammar, treebank: Sequence[TreebankEntry], lhs: str, rule: Rule | None
) -> Json:
    """Return the JSON object for `rule` or `lhs`, with all the rules for `lhs` and their trees."""
    return {
        **(serialize_rule(grammar, rule) if rule else {"lhs": lhs}),
        "total": round(grammar.totals[lhs]) if grammar.metadata.is_estimated else None,
        "rules": [serialize_rule(grammar, alternative) for alternative in grammar.rules[lhs]],
        "trees": [
            {"file": entry.file, "line": entry.line, "uses": frequency}
            for entry, frequency in find_occurrences(treebank, lhs, rule)
        ],
    }


def serialize_derivation(tree: ScoredDerivation) -> Json:
    """Return the JSON object for a sampled, scored or parsed `tree`."""
    return {
        "sentence": " ".join(tree.words),
        "tree": format_bracketed(tree),
        "derivation": list(map(str, tree.derivation)),
        "log_probability": tree.log_probability if tree.log_probability > -inf else None,
    }


def serialize_cell(chart: AnyChart, start: int, end: int) -> Json:
    """Return the JSON object for the cell of `chart` from `start` to `end`."""
    items = chart.list_nonterminals(start, end)
    return {
        "start": start,
        "end": end,
        "best": {item.label: chart.get_viterbi_log_probability(item) for item in items},
        "inside": {item.label: chart.get_inside_log_probability(item) for item in items},
    }


def serialize_parse_result(result: ParseResult, *, with_chart: bool) -> Json:
    """Return the JSON object for a parsed sentence."""
    data: Json = {
        "sentence": " ".join(result.words),
        "log_probability": result.log_probability if result.parses else None,
        "parse_count": "infinite" if result.parse_count == inf else result.parse_count,
        "parses": [
            {**serialize_derivation(parse), "share": result.compute_posterior(parse)}
            for parse in result.parses
        ],
    }
    if with_chart:
        spans = list_filled_spans(result.chart)
        data["chart"] = [serialize_cell(result.chart, start, end) for start, end in spans]
    return data


def serialize_sentence_evaluation(sentence: SentenceEvaluation, *, with_brackets: bool) -> Json:
    """Return the JSON object for a gold tree and its candidate."""
    candidate = format_bracketed(sentence.candidate) if sentence.candidate else None
    data: Json = {"gold": format_bracketed(sentence.gold), "tree": candidate}
    if with_brackets:
        data["matched"] = list(sentence.matched.elements())
        data["missed"] = list(sentence.false_negatives.elements())
        data["invented"] = list(sentence.false_positives.elements())
    return data


def serialize_bracket_counts(counts: BracketCounts) -> Json:
    """Return the JSON object for precision, recall and F1."""
    return {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}


def serialize_evaluation(result: Evaluation, *, with_brackets: bool) -> Json:
    """Return the JSON object for the PARSEVAL measures and the trees of `result`."""
    return {
        **serialize_bracket_counts(result.labelled),
        "unlabelled": serialize_bracket_counts(result.unlabelled),
        "tagging_accuracy": result.tagging_accuracy,
        "crossing_brackets": result.crossing_brackets,
        "exact": result.exact_match_count,
        "parsed": len(result.parsed),
        "sentences": len(result.sentences),
        "trees": [
            serialize_sentence_evaluation(sentence, with_brackets=with_brackets)
            for sentence in result.sentences
        ],
        "left_out": result.gold_count - len(result.sentences),
    }


def format_json(data: Json) -> str:
    """Return `data` as one line of JSON, at full precision."""
    return json.dumps(data, ensure_ascii=False)


# ---- Formatting: SVG -----------------------------------------------------------------

MAX_SVG_TREES = 1_000
MAX_SVG_NODES = 50_000  # nonterminals, in all the trees of one document
MAX_CHART_WORDS = 40  # in a figure of the chart
FONT_SIZE = 15  # pixels, as are the next three
ROW_HEIGHT = 60
LINE_HEIGHT = 18
MARGIN = 20
BOLD_STYLE = ' font-weight="bold"'
ITALIC_STYLE = ' font-style="italic"'
SMALL_STYLE = ' font-size="13"'
ANNOTATION_STYLE = ' font-size="11" fill="#1a5fa8"'


class SvgFragment(NamedTuple):
    """SVG elements, with a title and the right and bottom edges of their bounding box."""

    title: str
    elements: list[str]
    right: int
    bottom: int


type SvgFigure = Callable[[int, int], SvgFragment]  # draws a figure at (left, top)


class SvgRow(NamedTuple):
    """Figures side by side, and the number of tree nodes in them."""

    figures: list[SvgFigure]
    node_count: int = 0


def estimate_text_width(text: str, font_size: float = FONT_SIZE) -> int:
    """Return an upper bound on the width of `text` in common sans-serif fonts."""
    wide_count = sum(char in "MWmw@%" or char > "\u024f" for char in text)
    capital_count = sum(char.isupper() or char in "&#+<=>^~" for char in text)
    return round(font_size * (0.65 * len(text) + 0.4 * wide_count + 0.15 * capital_count))


def escape_xml(text: str) -> str:
    """Return `text` as XML character data."""
    return html.escape(escape_unsafe_characters(text), quote=False)


def draw_svg_text(text: str, x: int, y: int, style: str = "") -> str:
    """Return a text element that is centred on `x`."""
    return f'<text x="{x}" y="{y}"{style}>{escape_xml(text)}</text>'


def format_node_probability(grammar: Grammar, node: TreeNode) -> str:
    """Return the probability of the rule at `node` to three digits, or "" for a leaf."""
    return f"{grammar.probability.get(node.rule, 0):.3g}" if node.rule else ""


def draw_svg_tree(
    grammar: Grammar, caption: str, tree: ScoredDerivation, left: int, top: int
) -> SvgFragment:
    """Return `tree` below `caption`, with each rule's probability at its node."""

    def get_node_width(node: TreeNode) -> int:
        probability_width = estimate_text_width(format_node_probability(grammar, node), 11)
        return max(estimate_text_width(node.label), probability_width)

    nodes = build_tree(tree.derivation, tree.words)
    centres, tree_width = compute_tree_layout(nodes, get_node_width, gap=12)
    width = max(tree_width, estimate_text_width(caption, 12))
    leaf_depth = max(node.depth for node in nodes)
    x = {node: left + (width - tree_width) // 2 + centres[node] for node in nodes}
    y = {node: top + 44 + ROW_HEIGHT * (node.depth if node.rule else leaf_depth) for node in nodes}
    elements = [draw_svg_text(caption, left + width // 2, top + 12, SMALL_STYLE)]
    for node in nodes:
        style = BOLD_STYLE if node.rule else ITALIC_STYLE
        elements.append(draw_svg_text(node.label, x[node], y[node], style))
        if probability := format_node_probability(grammar, node):
            elements.append(draw_svg_text(probability, x[node], y[node] + 15, ANNOTATION_STYLE))
        for child in node.children:
            # A branch is diagonal for one row and then vertical, so that it crosses no label.
            diagonal = f"M{x[node]} {y[node] + 20}L{x[child]} {y[node] + ROW_HEIGHT - 16}"
            elements.append(f'<path d="{diagonal}V{y[child] - 16}" fill="none" stroke="#666"/>')
    return SvgFragment(" ".join(tree.words), elements, left + width, max(y.values()) + 14)


def build_tree_row(grammar: Grammar, trees: Sequence[tuple[str, ScoredDerivation]]) -> SvgRow:
    """Return the row of figures for `trees`, which are (caption, tree) pairs."""
    figures: list[SvgFigure] = [partial(draw_svg_tree, grammar, *pair) for pair in trees]
    return SvgRow(figures, node_count=sum(len(tree.derivation) for _, tree in trees))


def build_parse_row(result: ParseResult) -> SvgRow:
    """Return the row of figures for the parses of `result`."""
    parses = [(format_caption(caption), parse) for caption, parse in caption_parses(result)]
    return build_tree_row(result.parser.grammar, parses)


def draw_svg_cell(
    span: str, lines: Sequence[CellLine], x: int, y: int, width: int, height: int
) -> list[str]:
    """Return the elements of one cell of the chart, shaded if it is in the best parse."""
    fill = "#e8f1fa" if any(line.is_in_best_parse for line in lines) else "none"
    centre = x + width // 2
    elements = [
        f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}" stroke="#666"/>',
        draw_svg_text(span, centre, y + 14, ANNOTATION_STYLE),
    ]
    for index, line in enumerate(lines):
        style = SMALL_STYLE + BOLD_STYLE if line.is_in_best_parse else SMALL_STYLE
        elements.append(draw_svg_text(str(line), centre, y + 32 + LINE_HEIGHT * index, style))
    return elements


def draw_svg_chart(view: ChartView, left: int, top: int) -> SvgFragment:
    """Return the chart as a triangular table, with the best parse in bold."""
    rows = view.list_rows()
    elements = []
    column_edges = [left]  # the cells that end at position n lie between edges n - 1 and n
    y = top + 24
    for end, word in enumerate(view.words, 1):
        texts = [word, *(str(line) for row in rows[:end] for line in row[end])]
        width = 12 + max(40, *(estimate_text_width(text, 13) for text in texts))
        elements.append(draw_svg_text(word, column_edges[-1] + width // 2, y - 10, ITALIC_STYLE))
        column_edges.append(column_edges[-1] + width)
    for start, row in enumerate(rows):
        height = 26 + LINE_HEIGHT * max(map(len, row.values()))
        for end, lines in row.items():
            x = column_edges[end - 1]
            elements += draw_svg_cell(f"{start}-{end}", lines, x, y, column_edges[end] - x, height)
        y += height
    legend_width = estimate_text_width(view.legend, 9)
    right = max(column_edges[-1], left + legend_width)
    elements.append(draw_svg_text(view.legend, (left + right) // 2, y + 18, ANNOTATION_STYLE))
    return SvgFragment(" ".join(view.words), elements, right, bottom=y + 22)


def format_svg(rows: Iterable[SvgRow]) -> str:
    """Return an SVG document of `rows`, with a white background so that it suits any page."""
    fragments = []
    height = MARGIN
    for row in rows:
        left = MARGIN
        top = height
        for draw_figure in row.figures:
            fragment = draw_figure(left, top)
            fragments.append(fragment)
            left = fragment.right + 2 * MARGIN
            height = max(height, fragment.bottom + MARGIN)
    width = max(fragment.right for fragment in fragments) + MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-size="{FONT_SIZE}" text-anchor="middle" '
        'font-family="Helvetica, Arial, sans-serif" fill="#111">',
        f"<title>{escape_xml(fragments[0].title)}</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>',
        *(element for fragment in fragments for element in fragment.elements),
        "</svg>",
    ])  # fmt: skip


def format_notebook_svg(result: ParseResult) -> str | None:
    """Return the parses of `result` as SVG, or None if there are none or too many."""
    row = build_parse_row(result)
    is_within_limits = 0 < len(row.figures) <= MAX_SVG_TREES and row.node_count <= MAX_SVG_NODES
    return format_svg([row]) if is_within_limits else None


# ---- Formatting: LaTeX ---------------------------------------------------------------

LATEX_ESCAPES = str.maketrans({
    **{char: "\\" + char for char in "%&_$#{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # or \\ and forest would read them as arguments
    **{char: char + "{}" for char in "-,"},  # no ligatures
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}",
    "'": r"\textquotesingle{}", "`": r"\textasciigrave{}",
})  # fmt: skip
EXPONENT = r"(?<=\d)e(-?)\+?0*(\d+)"  # the end of 7.4e-08
MAX_TABULAR_LINES = 18  # about as many as are legible on a slide
RHS_WIDTH = 130  # points, as are the next four; a wider cell wraps
SENTENTIAL_FORM_WIDTH = 155
MAX_FIGURE_WIDTH = 840  # a wider figure would be illegible after scaling
CAPTION_WIDTH = 170
MIN_LEAF_WIDTH = 30  # a short word with its preterminal

# One box for a title and its figure, scaled down to the line width and to the body of a slide.
# Beamer breaks a frame by heights alone, so the figure is raised by its depth.
# Without graphicx, \resizebox only typesets its contents.
LATEX_BOX = string.Template(r"""\noindent{\providecommand{\resizebox}[2]{}%
\resizebox{!}{\ifdim\height>.76\textheight.76\textheight\else\height\fi}{%
\parbox[b]{\linewidth}{\raggedright$title%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\raisebox{\depth}{%
$figure}}}}}\par\medskip""")


class TabularLine(NamedTuple):
    """One line of a tabular."""

    cells: Sequence[str]
    has_hline_above: bool = False


type TabularRow = list[TabularLine]  # several lines if a cell wraps


def format_latex_symbols(symbols: Iterable[Symbol]) -> str:
    """Return `symbols` with nonterminals in roman and terminals in italics."""
    parts = []
    for symbol in symbols:
        escaped = get_symbol_text(symbol).translate(LATEX_ESCAPES)
        parts.append(rf"\textit{{{escaped}}}" if isinstance(symbol, Word) else escaped)
    return "\\ ".join(parts) or r"$\varepsilon$"


def format_latex_number(number: str) -> str:
    """Return the Python notation `number` in LaTeX, with any exponent as a power of ten."""
    return re.sub(EXPONENT, r"$\\times$10$^{\1\2}$", number)


def wrap_latex_symbols(symbols: Iterable[Symbol], width: int) -> list[str]:
    """Return `symbols` as lines of at most about `width` points."""
    lines: list[list[Symbol]] = [[]]
    for symbol in symbols:
        extended = " ".join(map(get_symbol_text, [*lines[-1], symbol]))
        if lines[-1] and estimate_text_width(extended, font_size=8) > width:
            lines.append([])
        lines[-1].append(symbol)
    return list(map(format_latex_symbols, lines))


def build_tabular_row(*cells: Sequence[str], has_hline_above: bool = False) -> TabularRow:
    """Return a row from the lines of each of its `cells`."""
    first, *others = zip_longest(*cells, fillvalue="")
    return [TabularLine(first, has_hline_above), *map(TabularLine, others)]


def scale_to_fit(figure_lines: Iterable[str], title: str = "") -> str:
    """Return a figure below its `title`, as one box that fits a page, a column or a slide."""
    heading = rf"\strut {title}\par\smallskip" if title else ""
    return LATEX_BOX.substitute(title=heading, figure="\n".join(figure_lines))


def pack_chunks(chunks: Iterable[Sequence[TabularLine]], capacity: int) -> list[list[TabularLine]]:
    """Return the lines of `chunks`, greedily packed into parts of at most `capacity` lines."""
    parts: list[list[TabularLine]] = []
    for chunk in chunks:
        if not parts or len(parts[-1]) + len(chunk) > capacity:
            parts.append([])
        parts[-1] += chunk
    return parts


def partition_rows(groups: Iterable[Sequence[TabularRow]]) -> list[list[TabularLine]]:
    """Return the lines of `groups` in the fewest parts that fit a slide, of similar length.

    A group of rows is split only if it does not fit in one part, and a row only if it is long.
    """
    chunks: list[Sequence[TabularLine]] = []
    for rows in groups:
        if sum(map(len, rows)) <= MAX_TABULAR_LINES:
            chunks.append(list(chain(*rows)))
        else:
            chunks += [*batched(row, MAX_TABULAR_LINES // 3, strict=False) for row in rows]
    packings = [pack_chunks(chunks, capacity) for capacity in range(1, MAX_TABULAR_LINES + 1)]
    return min(packings, key=len)  # the first of them has the smallest capacity


def format_tabulars(column_spec: str, header: str, groups: Iterable[Sequence[TabularRow]]) -> str:
    """Return `groups` of rows as tabulars that need no package, each short enough for a slide."""
    tabulars = []
    for part in partition_rows(groups):
        lines = [rf"\begin{{tabular}}{{{column_spec}}}", header + r" \\ \hline"]
        for index, (cells, has_hline_above) in enumerate(part):
            hline = r"\hline " if has_hline_above and index else ""  # the header ends with one
            lines.append(hline + " & ".join(cells) + r" \\")
        tabulars.append(scale_to_fit([*lines, r"\end{tabular}"]))
    return "% Scaling to fit needs \\usepackage{graphicx}\n" + "\n\n".join(tabulars)


def format_latex_rule(rule: Rule) -> list[list[str]]:
    """Return the lines of three cells for `rule`: its lhs, the arrow and its rhs."""
    lhs = format_latex_symbols([rule.lhs])
    return [[lhs], [r"$\rightarrow$"], wrap_latex_symbols(rule.rhs, RHS_WIDTH)]


def format_latex_rules(grammar: Grammar, rules_by_lhs: Mapping[str, list[Rule]]) -> str:
    """Return a table of `rules_by_lhs` with their probabilities."""
    groups = []
    for lhs, rules in rules_by_lhs.items():
        rows = []
        for rule in rules:
            division, p = map(format_latex_number, format_probability_columns(grammar, rule))
            cells = [*format_latex_rule(rule), [division], [p]]
            rows.append(build_tabular_row(*cells, has_hline_above=rule is rules[0]))
        if omitted_count := len(grammar.rules[lhs]) - len(rules):
            rows[-1].append(TabularLine(["", "", rf"\dots\ ({omitted_count:,} more)"]))
        groups.append(rows)
    header = r"\multicolumn{3}{l}{Rule} & \multicolumn{2}{r}{Probability}"
    return format_tabulars("l@{ }c@{ }lrl", header, groups)


def format_latex_derivation(grammar: Grammar, tree: ScoredDerivation) -> str:
    """Return the leftmost derivation of `tree` step by step, then its yield and probability."""
    rows = []
    steps = zip(tree.derivation, format_sentential_forms(tree, 60), strict=True)
    for number, (rule, form) in enumerate(steps, 1):
        p = format_latex_number(format_factor(grammar, rule))
        form_lines = wrap_latex_symbols(form.split(" "), SENTENTIAL_FORM_WIDTH)
        rows.append(build_tabular_row([str(number)], *format_latex_rule(rule), [p], form_lines))
    product = format_latex_number(format_log(tree.log_probability))
    words = wrap_latex_symbols(map(Word, tree.words), SENTENTIAL_FORM_WIDTH)
    label = r"product\rule{0pt}{2.7ex}"  # a strut, so that an exponent clears the line above
    rows[-1] += build_tabular_row([""], [""], [""], [label], [product], words, has_hline_above=True)
    header = r"Step & \multicolumn{3}{l}{Rule} & $P$ & Sentential form"
    return format_tabulars("rl@{ }c@{ }lll", header, [rows])


def format_forest(grammar: Grammar, tree: ScoredDerivation) -> list[str]:
    """Return the lines of a forest environment for `tree`, with each rule's probability."""

    def format_opening(node: TreeNode) -> str:
        if not node.rule:
            return f"[{{{format_latex_symbols([Word(node.label)])}}}, tier=word]"
        p = format_latex_number(format_node_probability(grammar, node))
        return rf"[{{{format_latex_symbols([node.label])}\textsubscript{{{p}}}}}"

    style = "for tree={parent anchor=south, child anchor=north, inner xsep=1pt, s sep=6pt}"
    return [r"\begin{forest}", style, format_nested(tree, format_opening, "]"), r"\end{forest}"]


def format_tree_figure(title: str, lines: Iterable[str]) -> str:
    """Return a figure of trees, with a comment that names its package."""
    return "% Needs \\usepackage{forest}\n" + scale_to_fit(lines, title)


def format_latex_parses(result: ParseResult) -> Iterator[str]:
    """Yield figures of the parses of `result`, with as many side by side as are legible."""
    sentence = format_latex_symbols([Word(truncate_sentence(result.words, 60))])
    probability = format_latex_number(format_log(result.log_probability))
    title = rf"{sentence}\par P(sentence) = {probability}, the sum over all parses"
    columns = []
    for caption, parse in caption_parses(result):
        text = format_caption(caption, format_latex_number, bar="$|$")
        lines = [
            r"\begin{tabular}[t]{c}",
            text.replace(", ", r" \\ ") + r" \\ \noalign{\smallskip}",  # one equation per line
            *format_forest(result.parser.grammar, parse),
            r"\end{tabular}",
        ]
        columns.append("\n".join(lines))
    width = sum(
        max(MIN_LEAF_WIDTH, estimate_text_width(word, font_size=8)) for word in result.words
    )
    columns_per_figure = max(1, MAX_FIGURE_WIDTH // max(width, CAPTION_WIDTH))
    for figure_columns in batched(columns, columns_per_figure, strict=False):
        yield format_tree_figure(title, figure_columns)


def format_latex_cell(start: int, end: int, lines: Iterable[CellLine]) -> str:
    """Return one cell of the chart. The first cell of a row also has a left border."""
    texts = [rf"\scriptsize {start}--{end}"]
    for label, number, suffix, is_in_best_parse in lines:
        font = r"\bfseries " if is_in_best_parse else ""
        texts.append(f"{font}{format_latex_symbols([label])} {format_latex_number(number)}{suffix}")
    tabular = r"\begin{tabular}[t]{@{}l@{}}" + r" \\ ".join(texts) + r"\end{tabular}"
    column_spec = "|l|" if end == start + 1 else "l|"
    return rf"\multicolumn{{1}}{{{column_spec}}}{{{tabular}}}"


def format_latex_chart(view: ChartView) -> str:
    """Return the chart as a triangular table, with the best parse in bold."""
    word_count = len(view.words)
    header = " & ".join(format_latex_symbols([Word(word)]) for word in view.words)
    lines = [rf"\begin{{tabular}}[b]{{*{{{word_count}}}{{l}}}}", header + r" \\ \hline"]
    for start, row in enumerate(view.list_rows()):
        cells = [""] * start + [format_latex_cell(start, end, cell) for end, cell in row.items()]
        lines.append(" &\n".join(cells) + rf" \\ \cline{{{start + 1}-{word_count}}}")
    figure = scale_to_fit([*lines, r"\end{tabular}"], rf"{{\scriptsize {view.legend}}}")
    return f"% Needs \\usepackage{{graphicx}}\n{figure}"


def add_font_comment(latex: str) -> str:
    """Return `latex` with a comment on the font encoding, if it has non-ASCII characters."""
    return latex if latex.isascii() else f"% pdfLaTeX needs \\usepackage[T1]{{fontenc}}\n{latex}"


# ---- Command line: options -----------------------------------------------------------

MAX_STEPS_LIMIT = 1_000_000
DEFAULT_PARSE_COUNT = 3
MAX_PARSE_COUNT = 1_000
OPTION_NAMES = frozendict({
    Parameter.AS_GIVEN: "--as-given",
    Parameter.NORMALIZE: "--normalize",
    Parameter.START: "--start",
    Parameter.ENCODING: "--encoding",
    Parameter.PATHS: "--treebank or --grammar",
    Parameter.ANNOTATE_PARENTS: "--parent",
    Parameter.REPLACE_RARE_WORDS: "--unknown",
    Parameter.READ_GRAMMAR: "--grammar",
    Parameter.READ_TREEBANK: "--treebank",
})  # fmt: skip
TRANSFORM_OPTIONS = {
    "--strip-tags": Transform.STRIP_FUNCTION_TAGS,
    "--unknown": Transform.REPLACE_RARE_WORDS,
    "--parent": Transform.ANNOTATE_PARENTS,
}  # these change the trees before they are counted
GRAMMAR_OPTIONS = {
    *("--treebank", "--grammar", "--start", "--as-given", "--normalize"),
    *("--unknown", "--parent", "--binarize"),
}
SHELL_REDIRECTION_ERROR = (
    "the shell seems to have read the > of the arrow as a redirection; "
    'put the rule in quotes: --rule "NP -> Det N"'
)
MISSING_SYMBOL_ERROR = r"argument (--(?:rule|start|parse)): expected one"  # from argparse


class Format(StrEnum):
    """An output format."""

    TEXT = auto()
    JSON = auto()
    SVG = auto()
    LATEX = auto()
    TREES = auto()
    CSV = auto()
    GRAMMAR = auto()


class Options(NamedTuple):
    """The command line. Each field is the option of the same name; see `build_parser`."""

    specified: frozenset[str]  # the options that are present, such as "--max-steps"
    rule: str = ""
    sample: int = 0
    score: str = ""
    parse: str = ""
    evaluate: Sequence[str] = ()
    trace: bool = False
    trees: bool = False
    top: int | None = None
    seed: int | None = None
    max_steps: int = MAX_STEPS
    against: Sequence[str] = ()
    max_words: float = inf
    format: Format = Format.TEXT
    treebank: Sequence[str] = ()
    grammar: str | None = None
    encoding: str = "utf-8"
    start: str | None = None
    strip_tags: bool = False
    unknown: bool = False
    parent: bool = False
    binarize: bool = False
    as_given: bool = False
    normalize: bool = False

    @property
    def tree_transforms(self) -> frozenset[Transform]:
        """The transforms that apply to trees before they are counted."""
        return frozenset(t for option, t in TRANSFORM_OPTIONS.items() if option in self.specified)

    @property
    def parse_count(self) -> int:
        """The maximum number of parses to show for a sentence."""
        return self.top or DEFAULT_PARSE_COUNT

    @property
    def has_tree_figures(self) -> bool:
        """Whether SVG or LaTeX output has trees. --trace replaces them, unless --trees is set."""
        return self.trees or not self.trace

    @property
    def is_sentence_list(self) -> bool:
        """Whether the output is only sampled sentences, one per line."""
        is_plain_text = self.format is Format.TEXT and not (self.trace or self.trees)
        return is_plain_text and "--sample" in self.specified


class RaisingArgumentParser(argparse.ArgumentParser):
    """An argument parser that raises InputError, instead of printing its usage and exiting."""

    def error(self, message: str) -> NoReturn:
        if match := re.match(MISSING_SYMBOL_ERROR, message):
            message += f"; if it starts with a hyphen, write {match[1]}=-LRB-"
        raise InputError(f"{message} (see --help)")

    def _print_message(self, message: str, file: Any = None) -> None:
        """Print --help or --version. Unlike argparse, let a write error reach `main`."""
        sys.stdout.write(message)


class StoreOnceAction(argparse.Action):
    """Stores the value of an option, and rejects a repetition with a different value."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: Any = None) -> None:
        if vars(namespace)[self.dest] not in (None, value):
            parser.error(f"{option} is given twice, with different values")
        setattr(namespace, self.dest, value)


def parse_integer(text: str, minimum: int = 1) -> int:
    """Return the option value `text` as an integer of at least `minimum`."""
    if not text.isdecimal() or int(text) < minimum:
        raise argparse.ArgumentTypeError(f"expected an integer of at least {minimum}, not {text!r}")
    return int(text)


def build_parser() -> RaisingArgumentParser:
    """Return the argument parser. Its description and examples are the module's docstring."""
    description, _, examples = (__doc__ or "").partition("examples:")
    parser = RaisingArgumentParser(
        usage="%(prog)s [options]",
        description=description,
        epilog="examples:" + examples.partition("sections of")[0],
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.register("action", None, StoreOnceAction)
    parser.add_argument("--version", action="version", version=f"pcfg {__version__}")
    integer: dict[str, Any] = {"type": parse_integer, "metavar": "N"}
    paths: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "PATH"}
    flag: dict[str, Any] = {"action": "store_true"}

    commands = parser.add_argument_group("commands (default: print the estimated grammar)")
    add = commands.add_mutually_exclusive_group().add_argument
    add("--rule", help="show the maximum likelihood estimate of a rule, or a nonterminal's rules")
    add(
        "--sample",
        type=partial(parse_integer, minimum=0),
        metavar="N",
        help="sample N sentences by leftmost derivation",
    )
    add("--score", metavar="TREE", help="compute a tree's probability; - reads standard input")
    add("--parse", metavar="SENTENCE", help="parse with CKY; - reads standard input, by line")
    add("--evaluate", **paths, help="score the Viterbi parses against these gold trees (PARSEVAL)")

    add = parser.add_argument_group("command options").add_argument
    add("--trace", **flag, help="show the derivation, CKY chart or brackets (default: off)")
    add("--trees", **flag, help="also draw each tree (default: off)")
    add(
        "--top",
        **integer,
        help=f"show N parses (default: {DEFAULT_PARSE_COUNT}), or N rules per nonterminal "
        f"(default: all, or the most probable if there are over {MAX_UNTRUNCATED_RULES})",
    )
    add("--seed", type=int, metavar="N", help="seed the sampler (default: a random seed)")
    add(
        "--max-steps",
        **integer,
        help=f"resample derivations longer than N steps (default: {MAX_STEPS:,})",
    )
    add("--against", **paths, help="evaluate these parses (default: the grammar's parses)")
    add("--max-words", **integer, help="exclude gold trees over N words (default: no limit)")
    add(
        "--format",
        choices=list(map(str, Format)),
        metavar="NAME",
        help="set the output format: text, json or latex; for trees also svg or trees "
        "(bracketed); for rules also csv or grammar (default: text)",
    )

    grammar = parser.add_argument_group("grammar options")
    add = grammar.add_mutually_exclusive_group().add_argument
    add(
        "--treebank",
        **paths,
        help="estimate from these files, directories or patterns; - is standard input "
        "(default: the bundled treebank)",
    )
    add("--grammar", metavar="FILE", help="read the rules from FILE (default: estimate them)")
    add = grammar.add_argument
    add("--encoding", metavar="NAME", help="decode input files with NAME (default: utf-8)")
    add("--start", metavar="SYMBOL", help="set the start symbol (default: that of the input)")
    add("--strip-tags", **flag, help="remove function tags: NP-SBJ-1 becomes NP (default: off)")
    add("--unknown", **flag, help="replace words that occur once by <unk> (default: off)")
    add("--parent", **flag, help="annotate parents: an NP under S becomes NP^S (default: off)")
    add("--binarize", **flag, help="limit each right-hand side to two symbols (default: off)")
    add = grammar.add_mutually_exclusive_group().add_argument
    add("--as-given", **flag, help="accept probabilities that do not sum to 1 (default: off)")
    add("--normalize", **flag, help="rescale the weights of --grammar to sum to 1 (default: off)")
    return parser


def reject_extra_arguments(
    parser: RaisingArgumentParser, extra: list[str], values: Mapping[str, Any]
) -> NoReturn:
    """Raise InputError with the likely cause of the `extra` arguments beside `values`."""
    if extra[0].startswith("--"):
        option = extra[0].partition("=")[0]
        matches = get_close_matches(option, parser._option_string_actions, n=1, cutoff=0.7)
        suggestion = f" (did you mean {matches[0]}?)" if matches else " (see --help)"
        raise InputError(f"unrecognized option {option}{suggestion}")
    if "rule" in values and (extra[0] == "-" or values["rule"].endswith("-")):
        raise InputError(SHELL_REDIRECTION_ERROR)
    for name in ("parse", "score", "rule"):
        if values.get(name):
            value = " ".join([values[name], *extra])
            parser.error(f'--{name} takes one value, so put it in quotes: --{name} "{value}"')
    parser.error(f"unrecognized arguments: {' '.join(extra)}")


def parse_options(argv: Sequence[str]) -> Options:
    """Return the options in `argv`. Raise InputError for an unknown or invalid argument."""
    parser = build_parser()
    namespace, extra = parser.parse_known_args(argv)
    # A 0 is a value, although it equals False.
    values = {name: v for name, v in vars(namespace).items() if v is not None and v is not False}
    if extra:
        reject_extra_arguments(parser, extra, values)
    specified = frozenset("--" + name.replace("_", "-") for name in values)
    values["format"] = Format(values.get("format", Format.TEXT))
    return Options(specified, **values)


# ---- Command line: standard output and standard error --------------------------------

ASCII_BOX_CHARACTERS = str.maketrans("─│┌┐┬┴┼", "-|+++++")


def get_output_width() -> int:
    """Return the width of standard output: COLUMNS, or the terminal's, or 160 for a file."""
    default_width = 80 if sys.stdout.isatty() else 160
    return shutil.get_terminal_size((default_width, 0)).columns


def redirect_to_null(stream: TextIO) -> None:
    """Discard the buffered output of `stream`, or the interpreter would fail on it at exit."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_stderr(text: str) -> None:
    """Write `text` to standard error. If that is closed or full, nothing can be reported."""
    if sys.stderr:
        try:
            print(text, end="", file=sys.stderr, flush=True)
        except OSError:
            redirect_to_null(sys.stderr)


class ConsoleReporter(Reporter):
    """Writes diagnostics and a progress line to standard error, and keeps the exit status."""

    def __init__(self) -> None:
        self.exit_status = 0
        # IDLE's stream claims to be a terminal, but cannot redraw a line.
        is_terminal = isinstance(sys.stderr, io.TextIOWrapper) and sys.stderr.isatty()
        self.shows_progress = is_terminal and os.getenv("TERM") != "dumb"
        self.next_update_time = time.monotonic() + 0.5
        self.progress_line = ""

    def warn(self, message: Message) -> None:
        self.print_diagnostic("warning", message)

    def report_error(self, message: Message, exit_status: int) -> None:
        """Print the error `message`, and set the `exit_status`."""
        self.print_diagnostic("error", message)
        self.exit_status = exit_status

    def print_diagnostic(self, severity: str, message: Message) -> None:
        """Print `message` as one line, with option names for its parameters."""
        self.clear_progress_line()
        text = escape_unsafe_characters(format_message(message, OPTION_NAMES))
        write_stderr(f"pcfg: {severity}: {text.replace('\n', '\\u000a')}\n")

    def report_progress(self, task: str, fraction_complete: float) -> None:
        if self.is_update_due():
            self.draw_progress_line(f"{task:8} {fraction_complete:4.0%}")

    def track_batch[T](self, results: Iterable[T], total: int, noun: str) -> Iterator[T]:
        """Yield `results`, and show how many of `total` are done and the time remaining."""
        start_time = time.monotonic()
        for done_count, result in enumerate(results, 1):
            yield result
            if self.is_update_due():
                seconds = (time.monotonic() - start_time) / done_count * (total - done_count)
                remaining = "{}:{:02}".format(*divmod(ceil(seconds), 60))
                done = f"{done_count:,} of {format_count(total, noun)}"
                self.draw_progress_line(f"{done} done, about {remaining} remaining")

    def is_update_due(self) -> bool:
        """Return whether to redraw the progress line: ten times a second at most."""
        return self.shows_progress and time.monotonic() >= self.next_update_time

    def draw_progress_line(self, text: str) -> None:
        """Replace the progress line with `text`."""
        self.next_update_time = time.monotonic() + 0.1
        self.progress_line = text.ljust(len(self.progress_line))
        write_stderr("\r" + self.progress_line)

    def clear_progress_line(self) -> None:
        """Erase the progress line, and any ^C after it."""
        if self.progress_line:
            write_stderr("\r" + " " * len(self.progress_line + "^C") + "\r")
            self.progress_line = ""


def write_output(chunks: Iterable[str], output_format: Format, console: ConsoleReporter) -> None:
    """Write `chunks` as they are produced: in UTF-8, or as text in a terminal's encoding."""
    is_terminal = sys.stdout.isatty()
    is_text = output_format is Format.TEXT
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if is_text and is_terminal else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    # On Windows, the reader of a pipe, such as a notebook, rarely decodes it as UTF-8.
    is_windows_pipe = sys.platform == "win32" and not is_terminal
    can_draw_boxes = "┌".encode(sys.stdout.encoding or "utf-8", "ignore") and not is_windows_pipe
    for chunk in chunks:
        console.clear_progress_line()
        if is_text or is_terminal:
            chunk = chunk if can_draw_boxes else chunk.translate(ASCII_BOX_CHARACTERS)
            chunk = escape_unsafe_characters(chunk)
        sys.stdout.write(chunk)


# ---- Command line: worker processes --------------------------------------------------

MAX_WORKERS = 8
MIN_PARALLEL_SECONDS = 2.5  # of remaining work; for less, starting workers costs more than it saves
MAX_CHUNKS = 1_000  # a larger batch goes to the workers in chunks of several items

worker_task: Callable[[Any], Any]  # set only in a worker process


def configure_interpreter() -> None:
    """Set the interpreter's limits for parsing, in the main process or a worker."""
    gc.set_threshold(200_000)  # a chart allocates many small lists, and none is garbage
    sys.set_int_max_str_digits(0)  # a parse count can have thousands of digits


def exit_with_parent() -> None:
    """Wait until the parent process ends, then exit, so that killing it leaves no orphan."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def initialize_worker(create_task: Callable[[], Callable[[Any], Any]]) -> None:
    """Prepare a worker process. The parent handles Ctrl-C, and terminates its workers."""
    global worker_task
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    configure_interpreter()
    worker_task = create_task()


def run_worker_task(item: object) -> Any:
    """Return the result of this worker's task for `item`."""
    return worker_task(item)


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Block SIGINT. A worker inherits the mask, so Ctrl-C cannot interrupt its start-up."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def map_in_workers[T, R](
    create_task: Callable[[], Callable[[T], R]], items: Sequence[T], worker_count: int
) -> Iterator[R]:
    """Yield the task's result for each of `items` in order, computed in worker processes."""
    context = multiprocessing.get_context("spawn")  # the one method that every platform has
    try:
        executor = ProcessPoolExecutor(worker_count, context, initialize_worker, (create_task,))
    except OSError, NotImplementedError:  # some sandboxes have no semaphores
        yield from map(create_task(), items)
        return
    try:
        with defer_interrupts():
            results = executor.map(run_worker_task, items, chunksize=ceil(len(items) / MAX_CHUNKS))
        yield from results
        executor.shutdown()
    except BrokenExecutor, OSError:
        raise InputError(
            "a worker process ended unexpectedly, possibly for lack of memory; "
            "set PYTHON_CPU_COUNT=1 to parse in one process"
        ) from None
    finally:
        executor.terminate_workers()


def map_batch[T, R](create_task: Callable[[], Callable[[T], R]], items: Sequence[T]) -> Iterator[R]:
    """Yield the result for each of `items` in order, on every core if the batch is slow enough.

    Each process calls `create_task` once for the function to apply. The first items are timed
    in this process, so a small batch starts no worker.
    """
    task = create_task()
    start_time = time.perf_counter()
    for done_count, item in enumerate(items, 1):
        yield task(item)
        elapsed = time.perf_counter() - start_time
        remaining_count = len(items) - done_count
        is_estimate_reliable = elapsed >= MIN_PARALLEL_SECONDS / 10
        if is_estimate_reliable and elapsed / done_count * remaining_count >= MIN_PARALLEL_SECONDS:
            worker_count = min(os.process_cpu_count() or 1, MAX_WORKERS, remaining_count)
            if worker_count > 1:
                yield from map_in_workers(create_task, items[done_count:], worker_count)
                return


# ---- Command line: loading the input -------------------------------------------------

# On standard input a sentence is one line. A tree starts on any line but a comment, and continues
# over lines that are indented or begin with a closing bracket.
BATCH_PATTERNS = {
    "sentence": r"\S.*",
    "tree": r"(?m)^[^\S\n]*(?![#%;]|//)\S.*(?:\n(?:[^\S\n]+[^\s#]|[)\]]).*)*",
}


class LoadedGrammar(NamedTuple):
    """A grammar, and the trees that it was estimated from, if any."""

    grammar: Grammar
    treebank: list[TreebankEntry]


def load_grammar_file(path: str, options: Options, reporter: Reporter) -> Grammar:
    """Return the grammar in `path`. The `options` can declare transforms that it does not."""
    grammar = read_grammar(
        path,
        options.start,
        normalize=options.normalize,
        as_given=options.as_given,
        transforms=options.tree_transforms,
        encoding=options.encoding,
        reporter=reporter,
    )
    tagged = list(filter(has_function_tag, list_original_nonterminals(grammar)))
    if options.strip_tags and tagged and not (options.score or options.evaluate):
        raise InputError(
            "--strip-tags applies only to trees, and cannot change the "
            f"grammar's nonterminal {tagged[0]}"
        )
    return grammar


def load_treebank(options: Options, reporter: Reporter) -> LoadedGrammar:
    """Return the grammar that is estimated from --treebank, or from the default treebank."""
    encoding = options.encoding if options.treebank else "utf-8"
    treebank = read_treebank(
        *options.treebank, strip_tags=options.strip_tags, encoding=encoding, reporter=reporter
    )
    if options.parent:
        treebank = map_treebank(treebank, annotate_parents)
    if options.unknown:
        treebank = replace_rare_words(treebank)
    grammar = estimate(treebank)
    grammar.metadata = GrammarMetadata(transforms=options.tree_transforms)
    if options.unknown and UNKNOWN not in grammar.words:
        reporter.warn("--unknown has no effect, because no word occurs exactly once")
    if options.start is not None:
        grammar = replace_start_symbol(grammar, options.start)
    return LoadedGrammar(grammar, treebank)


def load_grammar(options: Options, reporter: Reporter) -> LoadedGrammar:
    """Return the grammar that `options` describe."""
    if options.grammar is None:
        grammar, treebank = load_treebank(options, reporter)
    else:
        grammar = load_grammar_file(options.grammar, options, reporter)
        treebank = []
    return LoadedGrammar(Binarizer(grammar).binarize() if options.binarize else grammar, treebank)


def load_gold_trees(
    options: Options, reporter: Reporter, *, strip_tags: bool
) -> list[EvaluationTree]:
    """Return the trees of --evaluate. Raise InputError if --max-words excludes them all."""
    files = read_tree_files(options.evaluate, options.encoding, reporter)
    gold = attach_yields(read_trees(files, TreeReader(strip_tags=strip_tags), reporter))
    if not select_scored_trees(gold, options.max_words):
        raise InputError(f"--max-words {options.max_words} excludes every gold tree; increase it")
    return gold


class BatchEntry(NamedTuple):
    """A sentence or tree from standard input."""

    location: str
    text: str


def load_batch(kind: str, options: Options, reporter: Reporter) -> list[BatchEntry]:
    """Return the entries on standard input. `kind` is "sentence" or "tree"."""
    [(name, text)] = read_files(["-"], options.encoding, reporter)
    text = textwrap.dedent(normalize_text(text))
    entries = []
    line = 1
    offset = 0
    for match in re.finditer(BATCH_PATTERNS[kind], text):
        line += text.count("\n", offset, match.start())
        offset = match.start()
        entries.append(BatchEntry(format_location(name, line), match[0]))
    if not entries:
        raise InputError(f"{name} has no {kind}")
    return entries


# ---- Command line: commands ----------------------------------------------------------

type Block = str | SvgRow  # a line or paragraph of output, or a row of an SVG document


def format_rule_table(grammar: Grammar, nonterminals: Collection[str], options: Options) -> str:
    """Return the rules of `nonterminals` as LaTeX or CSV."""
    if options.format is Format.LATEX:
        return format_latex_rules(grammar, select_rules(grammar, nonterminals, options.top))
    return format_csv(grammar, [*grammar.rules[lhs][: options.top] for lhs in nonterminals])


def run_grammar(options: Options, console: ConsoleReporter) -> Iterator[Block]:
    """Yield the whole grammar."""
    grammar, treebank = load_grammar(options, console)
    match options.format:
        case Format.TEXT:
            yield format_grammar(grammar, len(treebank), options.top, get_output_width())
        case Format.JSON:
            rules = [serialize_rule(grammar, rule) for rule in grammar.probability]
            yield format_json({"start": grammar.start, "rules": rules})
        case Format.GRAMMAR:
            yield format_grammar_file(grammar)
        case _:
            yield format_rule_table(grammar, grammar.rules, options)


def run_rule(options: Options, console: ConsoleReporter) -> Iterator[Block]:
    """Yield the estimate of one rule or nonterminal, step by step."""
    grammar, treebank = load_grammar(options, console)
    finder = RuleFinder(grammar, console)
    if re.fullmatch(r"\w+-", options.rule) and options.rule not in finder.nonterminals:
        raise InputError(SHELL_REDIRECTION_ERROR)  # what is left of NP->N
    lhs, rule = finder.resolve_query(options.rule)
    treebank = map_treebank(treebank, TreeTransformer(grammar).binarize_tree)
    match options.format:
        case Format.TEXT:
            if treebank:
                yield format_occurrences(treebank, lhs, rule, get_output_width())
            yield format_estimate(grammar, lhs, rule, options.top, get_output_width())
        case Format.JSON:
            yield format_json(serialize_estimate(grammar, treebank, lhs, rule))
        case _:
            yield format_rule_table(grammar, [lhs], options)


def format_tree_blocks(
    transformer: TreeTransformer, tree: ScoredDerivation, options: Options, width: int
) -> Iterator[Block]:
    """Yield the output for a sampled or scored `tree`."""
    grammar = transformer.grammar
    match options.format:
        case Format.TEXT:
            has_steps = options.trace or options.score
            yield format_derivation(grammar, tree, width) if has_steps else " ".join(tree.words)
            if options.trees:
                yield format_tree(tree, width)
        case Format.JSON:
            data = serialize_derivation(tree)
            if options.score:
                data["missing_rules"] = list(map(str, list_missing_rules(grammar, tree)))
            yield format_json(data)
        case Format.TREES:
            yield format_bracketed(transformer.invert(tree))
        case Format.SVG:
            yield build_tree_row(
                grammar, [(f"Probability {format_log(tree.log_probability)}", tree)]
            )
        case Format.LATEX:
            if options.trace:
                yield format_latex_derivation(grammar, tree)
            if options.has_tree_figures:
                probability = format_latex_number(format_log(tree.log_probability))
                yield format_tree_figure(f"Probability {probability}", format_forest(grammar, tree))


def run_sample(options: Options, console: ConsoleReporter) -> Iterator[Block]:
    """Yield sampled sentences or trees, and warn about derivations that do not terminate."""
    grammar, _ = load_grammar(options, console)
    if grammar.start not in find_generating_nonterminals(grammar):
        raise InputError(
            f"no derivation terminates: {grammar.start} derives no string of terminals"
        )
    sampler = Sampler(grammar, options.seed, options.max_steps)
    if inconsistency := describe_inconsistency(grammar):
        console.warn(f"the grammar is inconsistent: {inconsistency}")
    transformer = TreeTransformer(grammar)
    width = get_output_width()
    is_sentence_list = options.is_sentence_list
    for index in range(options.sample):
        try:
            derivation, words = sampler.sample_derivation()
        except InputError:
            limit = f"--max-steps {options.max_steps}"
            raise InputError(
                f"{MAX_REJECTIONS:,} consecutive derivations exceeded {limit}; increase it"
            ) from None
        if is_sentence_list:  # no probability is needed
            yield " ".join(words)
        else:
            tree = score_derivation(grammar, derivation, words)
            yield from format_tree_blocks(transformer, tree, options, width)
        console.report_progress("Sampling", index / options.sample)
    if sampler.rejected_count:
        rejected = format_count(sampler.rejected_count, "derivation")
        limit = format_count(options.max_steps, "step")
        console.warn(f"resampled {rejected} longer than {limit}")


def format_invalid_entry(kind: str, text: str, error: str, output_format: Format) -> list[Block]:
    """Return the line for an invalid batch entry, in the formats that have one for each entry."""
    match output_format:
        case Format.TREES:
            return ["()"]
        case Format.JSON:
            data: Json = {kind: text, "log_probability": None, "error": error}
            return [format_json(data | {"parses": []} if kind == "sentence" else data)]
        case _:
            return []


def run_score(options: Options, console: ConsoleReporter) -> Iterator[Block]:
    """Yield the probability of the tree in --score, or of each tree on standard input."""
    grammar, _ = load_grammar(options, console)
    transformer = TreeTransformer(grammar)
    width = get_output_width()

    def score_entry(text: str) -> Iterator[Block]:
        for tree in score_tree_text(grammar, text, console):
            yield from format_tree_blocks(transformer, tree, options, width)
            for explanation in explain_score(grammar, tree):
                if options.format is Format.TEXT:
                    yield wrap_paragraph(f"Note: {explanation}.", width)
                else:
                    console.warn(explanation)

    if options.score != "-":
        yield from score_entry(options.score)
        return
    entries = load_batch("tree", options, console)
    validate_tree_count(len(entries), options.format)
    for location, text in console.track_batch(entries, len(entries), "tree"):
        try:
            yield from score_entry(text)
        except InputError as error:
            console.report_error(f"{location}: {error}", exit_status=1)
            yield from format_invalid_entry("tree", text, str(error), options.format)


class SentenceOutput(NamedTuple):
    """The output for one sentence, and its error message if it has no parse or is invalid."""

    blocks: list[Block]
    tokenized: TokenizedSentence
    error: str | None = None
    is_invalid: bool = False


class SentenceTask:
    """Parses a sentence and formats the result. It prints nothing, so a worker can run it."""

    def __init__(
        self, grammar: Grammar, options: Options, width: int, reporter: Reporter = NULL_REPORTER
    ):
        self.parser = Parser(grammar, reporter)
        self.transformer = TreeTransformer(grammar)
        self.options = options
        self.width = width
        # A grammar that cannot parse is one error, not one for each sentence.
        self.parser.get_automaton(to_zero_weight if options.format is Format.TREES else exp)

    def __call__(self, text: str) -> SentenceOutput:
        sentence = TokenizedSentence([], [])
        try:
            sentence = self.parser.tokenizer.tokenize(text)
            if self.options.format is Format.TREES:
                return self.parse_viterbi(sentence)
            return self.parse_k_best(sentence)
        except InputError as error:
            blocks = format_invalid_entry("sentence", text, str(error), self.options.format)
            return SentenceOutput(blocks, sentence, str(error), is_invalid=True)

    def parse_viterbi(self, sentence: TokenizedSentence) -> SentenceOutput:
        """Return only the most probable tree, which needs no inside probabilities."""
        parser = self.parser
        chart = parser.build_chart(parser.map_to_terminals(sentence.words), to_zero_weight)
        parses = find_best_parses(chart, sentence.words, k=1)
        if not parses:
            error = explain_parse_failure(parser, sentence.words, chart)
            return SentenceOutput(["()"], sentence, error)
        parse = parser.tokenizer.restore_case(parses[0], sentence.tokens)
        return SentenceOutput([format_bracketed(self.transformer.invert(parse))], sentence)

    def parse_k_best(self, sentence: TokenizedSentence) -> SentenceOutput:
        """Return the sentence's probability, its best parses and, with --trace, its chart."""
        options = self.options
        has_chart_figure = options.trace and options.format in (Format.SVG, Format.LATEX)
        if has_chart_figure and len(sentence.words) > MAX_CHART_WORDS:
            raise InputError(
                f"the sentence has {len(sentence.words)} words; the limit for a figure of "
                f"the chart is {MAX_CHART_WORDS}"
            )
        result = self.parser.parse(sentence.words, options.parse_count)
        error = None
        if not result.parses:
            error = explain_parse_failure(self.parser, result.words, result.chart)
        return SentenceOutput(list(self.format_result(result, error)), sentence, error)

    def format_result(self, result: ParseResult, error: str | None) -> Iterator[Block]:
        """Yield the chart, if --trace is set, and the parses of `result`."""
        options = self.options
        has_tree_figures = options.has_tree_figures and result.parses
        match options.format:
            case Format.TEXT:
                if options.trace:
                    yield from ChartView(result).format_text(self.width)
                if result.parses:
                    yield format_parse_result(result, self.width)
            case Format.JSON:
                data = serialize_parse_result(result, with_chart=options.trace)
                yield format_json(data | {"error": error} if error else data)
            case Format.SVG:
                if options.trace:
                    yield SvgRow([partial(draw_svg_chart, ChartView(result))])
                if has_tree_figures:
                    yield build_parse_row(result)
            case Format.LATEX:
                if options.trace:
                    yield format_latex_chart(ChartView(result))
                if has_tree_figures:
                    yield from format_latex_parses(result)


def run_parse(options: Options, console: ConsoleReporter) -> Iterator[Block]:
    """Yield the parses of the sentence in --parse, or of each sentence on standard input."""
    grammar, _ = load_grammar(options, console)
    create_task = partial(SentenceTask, grammar, options, get_output_width())
    if options.parse == "-":
        yield from run_parse_batch(create_task, options, console)
        return
    output = create_task(console)(options.parse)
    report_normalization([output.tokenized], console)
    if output.is_invalid:
        raise InputError(output.error)
    yield from output.blocks
    if output.error:
        console.report_error(output.error, exit_status=1)


def run_parse_batch(
    create_task: Callable[[], SentenceTask], options: Options, console: ConsoleReporter
) -> Iterator[Block]:
    """Yield the output for each sentence on standard input, continuing after a failure."""
    entries = load_batch("sentence", options, console)
    validate_tree_count(len(entries) * options.parse_count, options.format)
    sentences = [entry.text for entry in entries]
    if options.format in (Format.TREES, Format.JSON):
        outputs = map_batch(create_task, sentences)
    else:
        outputs = map(create_task(), sentences)
    outputs = console.track_batch(outputs, len(entries), "sentence")
    tokenized = []
    for entry, output in zip(entries, outputs, strict=True):
        yield from output.blocks
        tokenized.append(output.tokenized)
        if output.error:
            console.report_error(f"{entry.location}: {output.error}", exit_status=1)
    report_normalization(tokenized, console)


def evaluate_grammar(options: Options, console: ConsoleReporter) -> Evaluation:
    """Return the scores of the grammar's Viterbi parses of the gold sentences."""
    grammar, _ = load_grammar(options, console)
    transforms = grammar.metadata.transforms
    gold = load_gold_trees(options, console, strip_tags=Transform.STRIP_FUNCTION_TAGS in transforms)
    indices = select_scored_trees(gold, options.max_words)
    remedy = f"use --max-words {MAX_WORDS} to exclude such trees"
    validate_gold_lengths((gold[index] for index in indices), remedy)
    yields = [gold[index].words for index in indices]
    parses = map_batch(partial(YieldParser, grammar), yields)
    parses = console.track_batch(parses, len(yields), "sentence")
    result = compute_parseval(gold, dict(zip(indices, parses, strict=True)))
    if oov_sentence_count := sum(map(YieldParser(grammar).has_unknown_word, yields)):
        message = f"no parse for {format_count(oov_sentence_count, 'sentence')} with unknown words"
        if Transform.REPLACE_RARE_WORDS not in transforms:
            message += "; estimate the grammar with --unknown to allow them"
        console.warn(message)
    if not grammar.metadata.is_estimated:
        for warning in check_label_sets(result, list_original_nonterminals(grammar)):
            console.warn(warning)
    return result


def evaluate_candidates(options: Options, reporter: Reporter) -> Evaluation:
    """Return the scores of the parses in --against."""
    gold = load_gold_trees(options, reporter, strip_tags=options.strip_tags)
    indices = select_scored_trees(gold, options.max_words)
    files = read_tree_files(options.against, options.encoding, reporter)
    entries = read_candidates(files, gold, reporter, strip_tags=options.strip_tags)
    aligned = align_candidates(entries, gold, options.max_words)
    # A candidate is shown with the gold's words, instead of <unk> or another letter case.
    candidates = {index: tree._replace(words=gold[index].words) for index, tree in aligned.items()}
    result = compute_parseval(gold, {index: candidates.get(index) for index in indices})
    labels = {rule.lhs for tree in aligned.values() for rule in tree.derivation}
    pairs = [(gold[index], aligned.get(index)) for index in indices]
    for warning in chain(check_alignment(pairs), check_label_sets(result, labels)):
        reporter.warn(warning)
    return result


def run_evaluate(options: Options, console: ConsoleReporter) -> Iterator[Block]:
    """Yield the PARSEVAL measures of the grammar, or of the parses in --against."""
    result = (evaluate_candidates if options.against else evaluate_grammar)(options, console)
    for warning in check_tagging(result):
        console.warn(warning)
    excluded_count = result.gold_count - len(result.sentences)
    excluded = ""
    if options.max_words < inf:
        trees = format_count(result.gold_count, "gold tree")
        limit = format_count(int(options.max_words), "word")
        excluded = f"{excluded_count:,} of {trees}, with more than {limit}"
    match options.format:
        case Format.TEXT:
            width = get_output_width()
            yield format_evaluation(result, excluded, width)
            if options.trace:
                yield from (format_sentence_evaluation(s, width) for s in result.sentences)
        case Format.JSON:
            yield format_json(serialize_evaluation(result, with_brackets=options.trace))
            if excluded_count:
                console.warn(f"excluded {excluded}")


# ---- Command line: validation and dispatch -------------------------------------------


class CommandSpec(NamedTuple):
    """A command, its output formats, and the command-specific options that it accepts."""

    name: str
    run: Callable[[Options, ConsoleReporter], Iterator[Block]]
    formats: tuple[Format, ...]
    options: tuple[str, ...]


RULE_FORMATS = (Format.TEXT, Format.JSON, Format.CSV, Format.LATEX)
SCORE_FORMATS = (Format.TEXT, Format.JSON, Format.SVG, Format.LATEX)
TREE_FORMATS = (*SCORE_FORMATS, Format.TREES)
DETAIL_OPTIONS = ("--trace", "--trees")
COMMAND_SPECIFIC_OPTIONS = ("--top", "--seed", "--max-steps", "--max-words", *DETAIL_OPTIONS)
DEFAULT_COMMAND = CommandSpec(
    "the grammar", run_grammar, (*RULE_FORMATS, Format.GRAMMAR), ("--top",)
)
COMMANDS = (
    DEFAULT_COMMAND,
    CommandSpec("--rule", run_rule, RULE_FORMATS, ("--top",)),
    CommandSpec("--sample", run_sample, TREE_FORMATS, ("--seed", "--max-steps", *DETAIL_OPTIONS)),
    CommandSpec("--score", run_score, SCORE_FORMATS, DETAIL_OPTIONS),
    CommandSpec("--parse", run_parse, TREE_FORMATS, ("--top", *DETAIL_OPTIONS)),
    CommandSpec("--evaluate", run_evaluate, (Format.TEXT, Format.JSON), ("--trace", "--max-words")),
)
LATEX_TEXT_SUGGESTION = (
    r'include the text output with \verbatiminput (see "Slides and answer keys" in the README)'
)


def validate_format(command: CommandSpec, options: Options) -> None:
    """Raise InputError if --format conflicts with `command` or with another option."""
    output_format = options.format
    if output_format not in command.formats:
        problem = f"--format {output_format} is not available for {command.name}"
        suggestion = f"; {LATEX_TEXT_SUGGESTION}" if output_format is Format.LATEX else ""
        raise InputError(f"{problem}; use {', '.join(command.formats)}{suggestion}")
    is_parsing = command.run is run_parse
    match output_format:
        case Format.SVG if options.trace and not is_parsing:
            raise InputError("--format svg cannot show a derivation (--trace); use text or latex")
        case Format.TREES if options.trace or options.trees or options.top not in (None, 1):
            option = next(o for o in (*DETAIL_OPTIONS, "--top") if o in options.specified)
            raise InputError(f"--format trees prints one tree per sentence; remove {option}")
        case Format.JSON | Format.GRAMMAR if options.top and not is_parsing:
            raise InputError(f"--format {output_format} lists all the rules; remove --top")


def validate_sources(options: Options) -> None:
    """Raise InputError if an option conflicts with the input files."""
    paths = [*options.treebank, *options.evaluate, *options.against, options.grammar]
    stdin_count = [*paths, options.parse, options.score].count("-")
    if stdin_count > 1:
        raise InputError("standard input (-) can be read only once")
    if "--encoding" in options.specified and not any(paths) and not stdin_count:
        raise InputError("--encoding requires an input file; add --treebank or --grammar")
    unused = sorted(options.specified & GRAMMAR_OPTIONS)
    if options.against and unused:
        raise InputError(f"--against needs no grammar; remove {' and '.join(unused)}")
    if (options.normalize or options.as_given) and not options.grammar:
        raise InputError("--as-given and --normalize require --grammar")
    if options.as_given and "--sample" in options.specified:
        raise InputError(
            "--sample needs probabilities that sum to 1; use --normalize, not --as-given"
        )


def validate_tree_count(tree_count: int, output_format: Format) -> None:
    """Raise InputError if an SVG document would have too many trees."""
    if output_format is Format.SVG and tree_count > MAX_SVG_TREES:
        raise InputError(
            f"the output can have {tree_count:,} trees; the SVG limit is {MAX_SVG_TREES:,}"
        )


def validate_options(command: CommandSpec, options: Options) -> None:
    """Raise InputError, before any input is read, if `options` conflict or exceed a limit."""
    if options.against and not options.evaluate:
        raise InputError("--against requires gold trees; add --evaluate PATH")
    for option in COMMAND_SPECIFIC_OPTIONS:
        if option in options.specified and option not in command.options:
            names = " or ".join(other.name for other in COMMANDS if option in other.options)
            if command is DEFAULT_COMMAND:
                raise InputError(f"{option} requires {names}")
            raise InputError(f"{option} applies to {names}, not to {command.name}")
    validate_format(command, options)
    validate_sources(options)
    if options.max_steps > MAX_STEPS_LIMIT:
        raise InputError(
            f"--max-steps {options.max_steps} exceeds the limit of {MAX_STEPS_LIMIT:,}"
        )
    validate_tree_count(options.sample, options.format)
    if options.parse and options.top and options.top > MAX_PARSE_COUNT:
        raise InputError(f"--top {options.top} exceeds the limit of {MAX_PARSE_COUNT:,} parses")


def collect_svg_rows(blocks: Iterable[Block]) -> list[SvgRow]:
    """Return the rows in `blocks`. Raise InputError as soon as they have too many nodes."""
    rows = []
    node_count = 0
    for block in blocks:
        if isinstance(block, SvgRow):
            rows.append(block)
            node_count += block.node_count
        if node_count > MAX_SVG_NODES:
            raise InputError(f"the trees exceed the SVG limit of {MAX_SVG_NODES:,} nonterminals")
    return rows


def separate_blocks(blocks: Iterable[Block]) -> Iterator[str]:
    """Yield `blocks` with a blank line between them."""
    for index, block in enumerate(blocks):
        yield f"\n{block}\n" if index else f"{block}\n"


def join_blocks(blocks: Iterator[Block], options: Options) -> Iterator[str]:
    """Yield the text of the output, as soon as each of its `blocks` is available."""
    match options.format:
        case Format.SVG:
            if rows := collect_svg_rows(blocks):
                yield format_svg(rows) + "\n"
        case Format.JSON if "--sample" in options.specified:
            first = next(blocks, "")  # before any output, in case it raises an error
            yield f'{{"samples": [{first}'
            yield from (f", {block}" for block in blocks)
            yield "]}\n"
        case Format.LATEX:
            yield from separate_blocks(add_font_comment(str(block)) for block in blocks)
        case Format.TEXT if not options.is_sentence_list:
            yield from separate_blocks(blocks)
        case _:
            yield from (f"{line}\n" for line in blocks)


def run_command_line(argv: Sequence[str], console: ConsoleReporter) -> None:
    """Run the command that `argv` selects, and write its output."""
    if not sys.stdout:
        raise InputError("standard output is closed")
    try:
        options = parse_options(argv)
        command = next((c for c in COMMANDS if c.name in options.specified), DEFAULT_COMMAND)
        validate_options(command, options)
        write_output(join_blocks(command.run(options, console), options), options.format, console)
    finally:
        sys.stdout.flush()  # also after --help, so that a write error is reported


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, by default that of the process, and return the exit status."""
    configure_interpreter()
    console = ConsoleReporter()
    try:
        run_command_line(sys.argv[1:] if argv is None else argv, console)
    except KeyboardInterrupt:
        console.clear_progress_line()
        return 130
    except OSError as error:
        redirect_to_null(sys.stdout)
        is_closed_windows_pipe = sys.platform == "win32" and error.errno == errno.EINVAL
        if error.errno == errno.EPIPE or is_closed_windows_pipe:
            return 141
        console.report_error(f"cannot write to standard output: {error.strerror}", exit_status=2)
    except MemoryError:
        console.report_error("out of memory; use a smaller input", exit_status=2)
    except ParameterError as error:
        console.report_error(error.message, exit_status=2)
    except InputError as error:
        console.report_error(str(error), exit_status=2)
    return console.exit_status


if __name__ == "__main__":
    gc.freeze()  # so that no collection, including the one at exit, scans the module's objects
    sys.exit(main())
