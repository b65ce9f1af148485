"""A naive PARSEVAL scorer on nested lists, which shares no code with pcfg.py.

A tree is `[label, child, ...]`, a word is a string, and a failed parse is None.
"""

import re
from collections import Counter, namedtuple

Node = namedtuple("Node", "label start end has_one_word_child")


def read_tree(text):
    """Return the nested list for the bracketed tree in `text`."""
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            subtree = stack.pop()
            stack[-1].append(subtree)
        else:
            stack[-1].append(token)
    return stack[0][0]


def format_tree(tree):
    if isinstance(tree, str):
        return tree
    return f"({' '.join(map(format_tree, tree))})"


def list_words(tree):
    if isinstance(tree, str):
        return [tree]
    return [word for child in tree[1:] for word in list_words(child)]


def list_nodes(tree, start=0):
    if isinstance(tree, str):
        return []
    has_one_word_child = len(tree) == 2 and isinstance(tree[1], str)
    nodes = [Node(tree[0], start, start + len(list_words(tree)), has_one_word_child)]
    for child in tree[1:]:
        nodes += list_nodes(child, start)
        start += len(list_words(child))
    return nodes


def list_preterminals(tree):
    """Return the preterminal of each word of `tree`, or None for a word without one."""
    labels = {node.start: node.label for node in list_nodes(tree) if node.has_one_word_child}
    return [labels.get(index) for index in range(len(list_words(tree)))]


def is_tagged_tree(tree):
    pairs = zip(list_words(tree), list_preterminals(tree), strict=True)
    return all(label for word, label in pairs if any(map(str.isalnum, word)))


def is_tagged_set(trees):
    return sum(map(is_tagged_tree, trees)) > len(trees) / 2


def list_brackets(tree, counted_labels):
    """Return the brackets of `tree`, with the single-word nodes in `counted_labels`."""
    return [
        (node.label, node.start, node.end)
        for node in list_nodes(tree)
        if not node.has_one_word_child or node.label in counted_labels
    ]


def count_matches(first, second):
    return (Counter(first) & Counter(second)).total()


def is_crossing(first, second):
    """Return whether two brackets overlap, and neither contains the other."""
    first_indices = set(range(*first[1:]))
    second_indices = set(range(*second[1:]))
    shared = first_indices & second_indices
    return bool(shared) and shared not in (first_indices, second_indices)


def compute_measures(match_count, candidate_count, gold_count):
    precision = match_count / candidate_count if candidate_count else 0
    recall = match_count / gold_count if gold_count else 0
    f1 = 2 * precision * recall / (precision + recall) if match_count else 0
    return {"precision": precision, "recall": recall, "f1": f1}


def score_parses(gold_trees, candidates, max_words=float("inf")):
    """Return the scores of `candidates[i]` against `gold_trees[i]`, under pcfg.py's JSON keys."""
    pairs = [
        (gold, candidate)
        for gold, candidate in zip(gold_trees, candidates, strict=True)
        if len(list_words(gold)) <= max_words
    ]
    parses = [candidate for _, candidate in pairs if candidate]
    is_gold_tagged = is_tagged_set(gold_trees)
    is_candidate_tagged = is_tagged_set(parses)
    all_labels = {node.label for tree in [*gold_trees, *parses] for node in list_nodes(tree)}
    gold_labels = set() if is_gold_tagged else all_labels
    candidate_labels = gold_labels
    if is_gold_tagged != is_candidate_tagged:
        candidate_labels = {
            label for gold in gold_trees for label, _, _ in list_brackets(gold, gold_labels)
        }

    totals = Counter()
    for gold, candidate in pairs:
        expected = list_brackets(gold, gold_labels)
        totals["gold"] += len(expected)
        if not candidate:
            continue
        actual = list_brackets(candidate, candidate_labels)
        totals["candidate"] += len(actual)
        totals["labelled"] += count_matches(expected, actual)
        totals["unlabelled"] += count_matches(
            [bracket[1:] for bracket in expected], [bracket[1:] for bracket in actual]
        )
        totals["exact"] += sorted(expected) == sorted(actual)
        totals["crossing"] += sum(
            any(is_crossing(bracket, other) for other in expected) for bracket in actual
        )
        totals["words"] += len(list_words(gold))
        totals["correct_tags"] += count_matches(
            enumerate(list_preterminals(gold)), enumerate(list_preterminals(candidate))
        )

    are_both_tagged = is_gold_tagged and is_candidate_tagged
    return {
        **compute_measures(totals["labelled"], totals["candidate"], totals["gold"]),
        "unlabelled": compute_measures(totals["unlabelled"], totals["candidate"], totals["gold"]),
        "tagging_accuracy": totals["correct_tags"] / totals["words"] if are_both_tagged else None,
        "crossing_brackets": totals["crossing"],
        "exact": totals["exact"],
        "parsed": len(parses),
        "sentences": len(pairs),
        "left_out": len(gold_trees) - len(pairs),
    }
