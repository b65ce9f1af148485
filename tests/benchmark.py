"""Time both scripts against peer implementations, and compare their results.

    pip install nltk pcfg scipy    # the peers, in a separate virtual environment
    python3 tests/benchmark.py --texts novels/ --ratings wordsim353.txt --treebank gum/

Without paths, the input is generated from a fixed seed. The commands of a comparison run in
alternation, and the minimum time of each is reported. Peak memory comes from wait4, which
requires Linux or macOS; the "parallel" part sets the CPU affinity, which requires Linux.
The exit status is 1 if any results differ. The SciPy peer does not normalise typographic
punctuation, so use --texts with straight quotes.
"""

import argparse
import json
import os
import platform
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict, namedtuple
from functools import partial
from itertools import accumulate
from math import exp, isclose, log
from pathlib import Path
from statistics import fmean

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import coals  # noqa: E402
import pcfg  # noqa: E402

COALS, PCFG, PEERS = ROOT / "coals.py", ROOT / "pcfg.py", ROOT / "tests" / "peers.py"
PARTS = "start", "coals", "zipf", "estimate", "sample", "parse", "parallel"
METRICS = "pearson", "cosine", "euclidean"
Measurement = namedtuple("Measurement", "seconds megabytes stdout stderr")


# ---- Measurement ---------------------------------------------------------------------


def measure_process(*arguments, cores=None):
    """Run Python with `arguments`, on the set `cores` if given, and return its Measurement."""
    command = [sys.executable, *map(str, arguments)]
    set_affinity = partial(os.sched_setaffinity, 0, cores) if cores else None
    with tempfile.TemporaryFile() as stderr_file:
        start_time = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=stderr_file, preexec_fn=set_affinity
        ) as process:
            stdout = process.stdout.read()
            _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        stderr_file.seek(0)
        stderr = stderr_file.read()
    if wait_status:
        sys.exit(f"{' '.join(command[1:3])} failed:\n{stderr.decode()}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Measurement(seconds, megabytes, stdout, stderr)


def get_json(*arguments):
    """Run Python with `arguments`, and return its decoded JSON output."""
    return json.loads(measure_process(*arguments).stdout)


def measure_commands(repeat_count, *commands):
    """Return the fastest of `repeat_count` Measurements for each of `commands`."""
    rounds = [[measure_process(*command) for command in commands] for _ in range(repeat_count)]
    return [min(measurements) for measurements in zip(*rounds, strict=True)]


def measure_call(repeat_count, function, *arguments, **keywords):
    """Return the minimum duration of `repeat_count` calls of `function`, and its result."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        result = function(*arguments, **keywords)
        durations.append(time.perf_counter() - start_time)
    return min(durations), result


class ResultComparison:
    """Counts the table rows in which two implementations give different results."""

    def __init__(self):
        self.mismatch_count = 0

    def print_row(self, row, quantity, *, is_equal):
        """Print `row`, followed by whether `quantity` is equal in both implementations."""
        if not is_equal:
            self.mismatch_count += 1
        print(f"  {row}  {'same' if is_equal else 'DIFFERENT'} {quantity}")


# ---- Generated input -----------------------------------------------------------------


def write_zipf_text(directory, token_count):
    """Write a text of 100,000 word types with Zipfian frequencies, and return its path list."""
    rng = random.Random(1)
    ranks = range(1, 100_001)
    cumulative_weights = list(accumulate(1 / rank for rank in ranks))
    path = directory / "zipf.txt"
    with path.open("w") as file:
        for _ in range(token_count // 20):
            line_ranks = rng.choices(ranks, cum_weights=cumulative_weights, k=20)
            print(*(f"w{rank}" for rank in line_ranks), file=file)
    return [path]


def write_zipf_treebank(directory):
    """Write 10 files of 300 trees with Zipfian labels, rules and words, and return the paths."""
    rng = random.Random(1)

    def sample_rank(limit):
        return int(limit ** rng.random())

    def generate_rhs():
        return [
            f"P{sample_rank(12)}" if rng.random() < 0.4 else f"T{sample_rank(40)}"
            for _ in range(1 + sample_rank(4))
        ]

    rules = {f"P{rank}": [generate_rhs() for _ in range(200)] for rank in range(1, 12)}

    def generate_tree(label, depth):
        if label not in rules or depth == 8:
            return f"({label} w{label}x{sample_rank(300)})"
        children = [generate_tree(child, depth + 1) for child in rules[label][sample_rank(200)]]
        return f"({label} {' '.join(children)})"

    paths = [directory / f"trees{index}.mrg" for index in range(10)]
    for path in paths:
        path.write_text("".join(f"(ROOT {generate_tree('P1', 0)})\n" for _ in range(300)))
    return paths


# ---- Start-up and coals.py -----------------------------------------------------------


def time_startup(repeat_count):
    print("\nStart-up, against `import nltk`")
    commands = [COALS, "--step", 2], [COALS, "--cell", "a", "a"], [PCFG, "--sample", 5]
    peer, *measurements = measure_commands(3 * repeat_count, ["-c", "import nltk"], *commands)
    for (script, *options), measurement in zip(commands, measurements, strict=True):
        label = " ".join(map(str, [script.name, *options]))
        ratio = measurement.seconds / peer.seconds
        print(f"  {label:21}{measurement.seconds:.3f} s / {peer.seconds:.3f} s = {ratio:.2f}")


def extract_values(output):
    """Return the numbers to compare from the JSON `output` of coals.py or of its peer."""
    match json.loads(output):
        case {"spearman": correlations}:
            return list(correlations.values())
        case {"neighbours": neighbours}:
            return [entry.get("distance", entry.get("similarity")) for entry in neighbours]
        case {"similarity": similarity}:
            return [similarity]
        case {"coals": list(rows)}:
            return sorted(value for row in rows for value in row)
        case {"coals": value}:
            return [value]
    raise ValueError(f"output has no values to compare: {output[:80]!r}")


def time_coals(title, paths, repeat_count, comparison, ratings_path=None):
    print(f"\ncoals.py / SciPy on {title}, whole process")
    command = COALS, "--corpus", *paths, "--format", "json"
    table = get_json(*command, "--top", 200)
    (_, first), (_, second) = sorted(zip(table["row_sums"], table["rows"], strict=True))[:2]
    # Each case has the options of coals.py and the arguments of peers.py.
    cases = {
        "tables": ([], ["tables"]),
        "cell": (["--cell", first, second], ["cell", first, second]),
        "similarity": (["--similarity", first, second], ["similarity", first, second]),
    }
    for metric in METRICS:
        options = ["--neighbours", first, "--metric", metric]
        cases[f"neighbours, {metric}"] = options, ["neighbours", first, metric]
    if ratings_path:
        cases["evaluate"] = ["--evaluate", ratings_path], ["evaluate", ratings_path]
    for label, (options, peer_arguments) in cases.items():
        measurement, peer = measure_commands(
            repeat_count, [*command, *options], [PEERS, *peer_arguments, *paths]
        )
        value_pairs = zip(
            extract_values(measurement.stdout), extract_values(peer.stdout), strict=True
        )
        comparison.print_row(
            f"{label:22}{measurement.seconds:6.2f} s / {peer.seconds:5.2f} s"
            f" = {measurement.seconds / peer.seconds:.2f}"
            f"{measurement.megabytes:6.0f} MB / {peer.megabytes:4.0f} MB"
            f" = {measurement.megabytes / peer.megabytes:.2f}",
            "values",
            is_equal=all(isclose(*pair, abs_tol=1e-6) for pair in value_pairs),
        )


# ---- pcfg.py -------------------------------------------------------------------------


def time_estimation(paths, repeat_count, comparison, directory):
    print("\nReading and estimating, against NLTK, whole process")
    # The larger treebank is sampled, because a reader could cache repeated trees.
    sample_options = "--sample", 10 * len(pcfg.read_treebank(paths)), "--seed", 1
    sampled = measure_process(PCFG, "--treebank", *paths, *sample_options, "--format", "trees")
    sampled_path = directory / "sampled.mrg"
    sampled_path.write_bytes(sampled.stdout)
    for label, input_paths in (("the treebank", paths), ("10x the size", [sampled_path])):
        rule_count = len(pcfg.estimate(pcfg.read_treebank(input_paths)).weights)
        measurement, peer = measure_commands(
            repeat_count, [PCFG, "--treebank", *input_paths], [PEERS, "estimate", *input_paths]
        )
        comparison.print_row(
            f"{label} {measurement.seconds:6.2f} s against {peer.seconds:5.2f} s:"
            f" {peer.seconds / measurement.seconds:.1f}x as fast",
            "rule count",
            is_equal=json.loads(peer.stdout)["rule_count"] == rule_count,
        )


def time_sampling(paths, repeat_count):
    print("\nSampling, against PyPI's pcfg, excluding loading")
    grammar = pcfg.estimate(pcfg.read_treebank(paths))
    rates = []
    peer_rates = []
    for _ in range(repeat_count):
        seconds, sentences = measure_call(1, pcfg.sample, grammar, 30_000, seed=1)
        rates.append(sum(len(sentence.split()) for sentence in sentences) / seconds)
        peer_rates.append(get_json(PEERS, "sample", 500, *paths)["words_per_second"])
    speedup = max(rates) / max(peer_rates)
    print(f"  {max(rates):,.0f} words/s against {max(peer_rates):,.0f}: {speedup:.0f}x as fast")


def read_sentences_by_length(paths):
    """Return the sentences of the treebank in `paths`, shuffled and grouped by word count."""
    # Scoring a treebank against itself prints each tree on one line, without traces.
    evaluation = get_json(PCFG, "--evaluate", *paths, "--against", *paths, "--format", "json")
    yields = [re.findall(r"(?<= )[^ ()]+", pair["gold"]) for pair in evaluation["trees"]]
    random.Random(1).shuffle(yields)
    sentences = defaultdict(list)
    for words in yields:
        sentences[len(words)].append(" ".join(words))
    return sentences


def time_parsing(paths, repeat_count, comparison):
    print("\nParsing without function tags, against NLTK's ViterbiParser, excluding loading")
    parser = pcfg.Parser(pcfg.estimate(pcfg.read_treebank(paths, strip_tags=True)))
    sentences_by_length = read_sentences_by_length(paths)
    parser.parse(sentences_by_length[min(sentences_by_length)][0])  # compiles the grammar
    sentences = [
        sentence for length in range(10, 16) for sentence in sentences_by_length[length][:1]
    ]
    peer_results = get_json(PEERS, "parse", json.dumps(sentences), *paths)
    for sentence, peer in zip(sentences, peer_results, strict=True):
        seconds, result = measure_call(5 * repeat_count, parser.parse, sentence, 1)
        comparison.print_row(
            f"{len(result.words)} words {seconds:7.4f} s against {peer['seconds']:5.1f} s:"
            f" {peer['seconds'] / seconds:5.0f}x as fast",
            "Viterbi probability",
            is_equal=isclose(exp(result.parses[0].log_probability), peer["probability"]),
        )
    time_parsing_by_length(parser, sentences_by_length, repeat_count)


def time_parsing_by_length(parser, sentences_by_length, repeat_count):
    print("\nParsing time by sentence length, mean of up to 4 sentences")

    def measure_mean_seconds(sentences, top):
        return fmean(measure_call(repeat_count, parser.parse, text, top)[0] for text in sentences)

    durations = {}
    for length in (10, 15, 30, 45, 60):
        if sentences := sentences_by_length[length][:4]:
            durations[length] = measure_mean_seconds(sentences, 1)
            ratio = measure_mean_seconds(sentences, 3) / durations[length]
            print(f"  {length} words {durations[length]:7.3f} s; top 3 / top 1 = {ratio:.2f}")
    for length in list(durations)[:-1]:
        max_length = max(durations)
        exponent = log(durations[max_length] / durations[length]) / log(max_length / length)
        print(f"  from {length} to {max_length} words, time grows as length ^ {exponent:.2f}")


def time_parallel_parsing(paths, repeat_count, comparison):
    print("\n--evaluate on every tenth file, up to 40 words: one core against all, whole process")
    if not hasattr(os, "sched_setaffinity") or len(paths) < 2:
        print("  skipped: requires Linux and at least 2 treebank files")
        return
    test_paths = paths[::10]
    training_paths = [path for path in paths if path not in test_paths]
    options = "--strip-tags", "--unknown", "--max-words", 40, "--format", "json"
    command = PCFG, *options, "--treebank", *training_paths, "--evaluate", *test_paths
    cores = os.sched_getaffinity(0)
    serial_runs = []
    parallel_runs = []
    for _ in range(repeat_count):
        serial_runs.append(measure_process(*command, cores={min(cores)}))
        parallel_runs.append(measure_process(*command, cores=cores))
    serial, parallel = min(serial_runs), min(parallel_runs)
    scores = json.loads(serial.stdout)
    distinct_outputs = {(run.stdout, run.stderr) for run in serial_runs + parallel_runs}
    comparison.print_row(
        f"{scores['sentences']} sentences, F1 {scores['f1']:.1%}: {serial.seconds:.1f} s on 1 core,"
        f" {parallel.seconds:.1f} s on {len(cores)}:"
        f" {serial.seconds / parallel.seconds:.2f}x as fast",
        "output",
        is_equal=len(distinct_outputs) == 1,
    )


# ---- Command line --------------------------------------------------------------------


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--texts", nargs="+", metavar="PATH", help="corpus for coals.py")
    parser.add_argument("--ratings", metavar="FILE", help="rated word pairs, for --texts")
    parser.add_argument("--treebank", nargs="+", metavar="PATH", help="trees for pcfg.py")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to run")
    parser.add_argument("--repeat", type=int, default=3, help="runs per command (default: 3)")
    return parser.parse_args()


def run_parts(options, directory):
    """Run the parts in `options.only` with files in `directory`; return the mismatch count."""
    comparison = ResultComparison()
    repeat_count = options.repeat
    if "start" in options.only:
        time_startup(repeat_count)
    # These run before any treebank is loaded: a child inherits this process's peak memory.
    if "coals" in options.only:
        if options.texts:
            title, paths = "the texts", list(coals.list_files(options.texts))
        else:
            title, paths = "1 million Zipfian tokens", write_zipf_text(directory, 10**6)
        time_coals(title, paths, repeat_count, comparison, options.ratings)
    if "zipf" in options.only:
        paths = write_zipf_text(directory, 10**7)
        time_coals("10 million Zipfian tokens", paths, repeat_count, comparison)

    paths = list(pcfg.list_files(options.treebank or write_zipf_treebank(directory)))
    if "estimate" in options.only:
        time_estimation(paths, repeat_count, comparison, directory)
    if "sample" in options.only:
        time_sampling(paths, repeat_count)
    if "parse" in options.only:
        time_parsing(paths, repeat_count, comparison)
    if "parallel" in options.only:
        time_parallel_parsing(paths, repeat_count, comparison)
    return comparison.mismatch_count


def main():
    options = parse_options()
    core_count = os.process_cpu_count()
    print(f"Python {platform.python_version()}, {platform.machine()}, {core_count} cores")
    with tempfile.TemporaryDirectory() as directory:
        return 1 if run_parts(options, Path(directory)) else 0


if __name__ == "__main__":
    sys.exit(main())
