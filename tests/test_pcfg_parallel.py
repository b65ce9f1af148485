"""pcfg.py: parsing the sentences of --evaluate and --parse - in worker processes."""

import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import time
import unittest
from multiprocessing.process import BaseProcess
from pathlib import Path
from unittest import mock

import pcfg
from tests.pcfg_examples import HELD_OUT
from tests.process_support import (
    TIMEOUT_SECONDS,
    build_environment,
    list_group_processes,
    run_process,
    wait_until,
)
from tests.support import ROOT, PcfgTestCase, run_script

SENTENCES = [
    "the cat slept",
    "I eat pizza" + " with anchovies" * 12,  # slow, so that later sentences finish before it
    "The dog barked.",  # normalised tokens
    "cat the slept",  # no parse
    "the yak slept",  # unknown word
    "",
    "the \x07 slept",  # control character
    "the " * 151,  # over the word limit
    "the hungry dog has barked loudly",
    "I eat pizza with anchovies",
]
BATCH = "\n".join(SENTENCES * 3)
ENTRY_COUNT = 27  # the lines of BATCH that are not blank
LONG_BATCH_SIZE = 1000


class InProcessTestCase(PcfgTestCase):
    def setUp(self):
        super().setUp()
        self.start_process = self.enterContext(
            mock.patch.object(BaseProcess, "start", autospec=True, side_effect=BaseProcess.start)
        )

    def run_on_cores(self, core_count, *arguments, **options):
        """Return the RunResult with `core_count` cores and no minimum duration for workers."""
        self.start_process.reset_mock()
        with (
            mock.patch("os.process_cpu_count", return_value=core_count),
            mock.patch("pcfg.MIN_PARALLEL_SECONDS", 0),
        ):
            return run_script(pcfg, *arguments, **options)


class EquivalenceTests(InProcessTestCase):
    def assert_parallel_equals_serial(self, *arguments, **options):
        """Assert that two workers give the RunResult of one core, and return it."""
        expected = self.run_on_cores(1, *arguments, **options)
        self.start_process.assert_not_called()
        actual = self.run_on_cores(2, *arguments, **options)
        self.assertIn(self.start_process.call_count, (1, 2))
        self.assertEqual(actual, expected)
        return actual

    def test_tree_output_with_bad_lines_is_identical_and_in_input_order(self):
        result = self.assert_parallel_equals_serial(
            "--parse", "-", "--format", "trees", stdin=BATCH
        )
        self.assertEqual(result.status, 1)
        first_words = [re.search(r"(\w*)\)", line)[1] for line in result.stdout.splitlines()]
        self.assertEqual(first_words, ["the", "I", "The", "", "", "", "", "the", "I"] * 3)
        self.assertIn("'yak'", result.stderr)
        self.assertEqual(result.stderr.count("'The'"), 1)  # one summary for three sentences

    def test_json_output_with_bad_lines_is_identical_and_in_input_order(self):
        arguments = "--parse", "-", "--format", "json", "--top", 2, "--trace"
        result = self.assert_parallel_equals_serial(*arguments, stdin=BATCH)
        self.assertEqual(result.status, 1)
        parse_counts = [len(json.loads(line)["parses"]) for line in result.stdout.splitlines()]
        self.assertEqual(parse_counts, [1, 2, 1, 0, 0, 0, 0, 1, 2] * 3)

    def test_output_with_transforms_is_identical(self):
        for output_format in ("trees", "json"):
            with self.subTest(output_format):
                arguments = "--parse", "-", "--format", output_format
                transforms = "--parent", "--binarize", "--unknown", "--strip-tags"
                result = self.assert_parallel_equals_serial(*arguments, *transforms, stdin=BATCH)
                self.assertEqual(len(result.stdout.splitlines()), ENTRY_COUNT)
                self.assertEqual("NP^S" in result.stdout, output_format == "json")

    def test_grammar_file_with_unary_cycle_gives_identical_output(self):
        grammar = self.write_grammar("S -> A [0.4] | S S [0.2] | 'a' [0.3] ⏎ A -> S [1]")
        arguments = *grammar, "--as-given", "--parse", "-", "--format", "json"
        result = self.assert_parallel_equals_serial(*arguments, stdin="a\na a\na b\na a a\n" * 2)
        self.assertEqual(result.stdout.count('"infinite"'), 6)

    def test_evaluation_is_identical(self):
        text = self.assert_parallel_equals_serial(*HELD_OUT, "--trace").stdout
        self.assertIn("36 / 41", text)
        unknown_word_path = self.write_file("(S (N yaks) (V swim))")
        arguments = *HELD_OUT, unknown_word_path, "--parent", "--binarize", "--format", "json"
        result = self.assert_parallel_equals_serial(*arguments, "--trace")
        self.assertEqual(json.loads(result.stdout)["sentences"], 9)
        self.assertIn("--unknown", result.stderr)


class WorkerCountTests(InProcessTestCase):
    def test_small_batch_starts_no_process(self):
        with mock.patch("os.process_cpu_count", return_value=2):
            self.assertEqual(self.get_json(*HELD_OUT)["sentences"], 8)
            arguments = "--parse", "-", "--format", "trees"
            result = self.assert_succeeds(*arguments, stdin="the cat slept\n" * 5)
        self.assertEqual(len(result.stdout.splitlines()), 5)
        self.start_process.assert_not_called()

    def test_small_batch_does_not_import_multiprocessing(self):
        command = [sys.executable, "-X", "importtime", "pcfg.py", *HELD_OUT]
        imports = run_process(command).stderr
        self.assertIn("argparse", imports)
        self.assertNotIn("multiprocessing", imports)

    def test_python_api_starts_no_process(self):
        treebank = pcfg.read_treebank(ROOT / "corpora/treebank.mrg")
        with (
            mock.patch("os.process_cpu_count", return_value=2),
            mock.patch("pcfg.MIN_PARALLEL_SECONDS", 0),
        ):
            evaluation = pcfg.evaluate(pcfg.estimate(treebank), pcfg.read_treebank(HELD_OUT[1]))
        self.assertEqual(evaluation.recall, 36 / 41)
        self.start_process.assert_not_called()

    def test_unknown_core_count_starts_no_process(self):
        self.assertIn("36 / 41", self.run_on_cores(None, *HELD_OUT).stdout)
        self.start_process.assert_not_called()

    def test_platform_without_semaphores_parses_in_main_process(self):
        expected = self.run_on_cores(1, *HELD_OUT, "--trace")
        constructor_name = "multiprocessing.synchronize.SemLock.__init__"
        with mock.patch(constructor_name, side_effect=OSError) as create_semaphore:
            self.assertEqual(self.run_on_cores(2, *HELD_OUT, "--trace"), expected)
        create_semaphore.assert_called()
        self.start_process.assert_not_called()

    def test_many_cores_start_at_most_eight_spawned_workers(self):
        result = self.run_on_cores(64, "--parse", "-", "--format", "trees", stdin=BATCH * 10)
        self.assertEqual(result.status, 1)
        processes = [call.args[0] for call in self.start_process.call_args_list]
        self.assertIn(len(processes), range(1, 9))
        self.assertEqual({type(process).__name__ for process in processes}, {"SpawnProcess"})
        self.assertFalse(any(process.is_alive() for process in processes))


class ProgressTests(InProcessTestCase):
    def test_progress_shows_completed_count_total_and_remaining_time(self):
        parse_arguments = "--parse", "-", "--format", "trees"
        for arguments, core_count in itertools.product((HELD_OUT, parse_arguments), (1, 2)):
            with (
                self.subTest(arguments=arguments, core_count=core_count),
                mock.patch("time.monotonic", side_effect=itertools.count()),
            ):
                options = {"stdin": "the cat slept\n" * 8, "is_terminal": True}
                stderr = self.run_on_cores(core_count, *arguments, **options).stderr
                pattern = r"(\d+) of 8\b[^\r]*?(\d+):(\d\d)"  # done, minutes, seconds
                updates = [tuple(map(int, groups)) for groups in re.findall(pattern, stderr)]
                self.assertEqual([update[0] for update in updates], [1, 2, 3, 4, 5, 6, 7, 8])
                self.assertGreater(updates[0][1:], (0, 0))
                self.assertEqual(updates[-1][1:], (0, 0))


class ScriptCopyTestCase(PcfgTestCase):
    """Runs a copy of pcfg.py that has no minimum duration for workers, as a main program."""

    def setUp(self):
        super().setUp()
        source = Path(pcfg.__file__).read_text(encoding="utf-8")
        source, replacement_count = re.subn(r"(?m)^(MIN_PARALLEL_SECONDS) = .*", r"\1 = 0", source)
        self.assertEqual(replacement_count, 1)
        self.command = [sys.executable, self.write_file(source, "pcfg.py")]


class MainProgramTests(ScriptCopyTestCase):
    def test_main_program_output_is_identical_on_one_and_two_cores(self):
        treebank = "--treebank", ROOT / "corpora/treebank.mrg"
        for arguments, status in ((HELD_OUT, 0), (("--parse", "-", "--format", "json"), 1)):
            with self.subTest(arguments):
                serial, parallel = (
                    run_process(
                        [*self.command, *treebank, *arguments],
                        input=BATCH.encode(),
                        env=build_environment(PYTHON_CPU_COUNT=core_count),
                    )
                    for core_count in ("1", "2")
                )
                self.assertEqual(serial.status, status, serial.stderr)
                self.assertEqual(parallel, serial)


@unittest.skipUnless(sys.platform == "linux", "lists processes through /proc")
class TerminationTests(ScriptCopyTestCase):
    def start_batch(self, option):
        """Start `option` on a long batch, in a new process group, and return the Popen."""
        # Like a treebank grammar, this one is larger than the buffer of the pipe to a worker.
        terminals = " | ".join(f"'w{index}' [0.0001]" for index in range(5000))
        grammar = self.write_grammar(f"S -> S S [0.25] | 'a' [0.25] | {terminals}")
        words = "a " * 60
        line = f"(S {words})" if option == "--evaluate" else words
        with self.write_file(f"{line}\n" * LONG_BATCH_SIZE).open() as stdin:
            process = subprocess.Popen(
                [*self.command, *grammar, option, "-", "--format", "json"],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                env=build_environment(PYTHON_CPU_COUNT="2", PYTHONUNBUFFERED="1"),
                process_group=0,
                # A test run in the background would pass on an ignored SIGINT.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.enterContext(process)
        self.addCleanup(self.kill_remaining_processes, process)
        return process

    def kill_remaining_processes(self, process):
        for process_id in list_group_processes(process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process_id, signal.SIGKILL)

    def wait_for_worker(self, process):
        """Return the ID of a worker of `process`, as soon as one exists."""

        def list_workers():
            self.assertIsNone(process.poll())
            command_lines = list_group_processes(process.pid)
            return [pid for pid, command in command_lines.items() if b"spawn_main" in command]

        return wait_until(list_workers)[0]

    def wait_for_worker_results(self, process):
        """Return the ID of a worker of `process`, after the workers have returned results."""
        for _ in range(3):
            self.assertIn('"parses"', process.stdout.readline())
        return self.wait_for_worker(process)

    def assert_exits(self, process, expected_status):
        """Assert an early exit with `expected_status` and no orphan; return standard error."""
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        self.assertLess((stdout or "").count("\n"), LONG_BATCH_SIZE / 2)
        self.assertEqual(process.returncode, expected_status, stderr)
        wait_until(lambda: not list_group_processes(process.pid))
        return stderr

    def test_ctrl_c_during_parsing_exits_silently_with_130(self):
        process = self.start_batch("--parse")
        self.wait_for_worker_results(process)
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(self.assert_exits(process, 130), "")

    def test_ctrl_c_during_worker_startup_exits_silently_with_130(self):
        process = self.start_batch("--evaluate")
        self.wait_for_worker(process)
        time.sleep(0.05)  # any delay is valid; this one usually interrupts the worker's imports
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(self.assert_exits(process, 130), "")

    def test_killed_worker_gives_one_error_line(self):
        process = self.start_batch("--parse")
        os.kill(self.wait_for_worker_results(process), signal.SIGKILL)
        self.assertRegex(self.assert_exits(process, 2), r"\Apcfg: error: .*worker.*\n\Z")

    def test_worker_killed_during_startup_gives_one_error_line(self):
        process = self.start_batch("--evaluate")
        os.kill(self.wait_for_worker(process), signal.SIGKILL)
        self.assertRegex(self.assert_exits(process, 2), r"\Apcfg: error: .*worker.*\n\Z")

    def test_killed_main_process_leaves_no_orphan(self):
        process = self.start_batch("--parse")
        self.wait_for_worker_results(process)
        process.kill()
        self.assert_exits(process, -signal.SIGKILL)

    def test_closed_pipe_exits_silently_with_141(self):
        process = self.start_batch("--parse")
        self.wait_for_worker_results(process)
        process.stdout.close()
        self.assertEqual(self.assert_exits(process, 141), "")
