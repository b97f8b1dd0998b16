"""Ctrl-C is heard within a bounded amount of work. These count steps, not seconds."""

import platform
import subprocess
import sys
import threading

import pytest
from helpers import last_legal

from garbage_env import arena
from garbage_env.arena import blocks
from garbage_env.kernel.entries import matches
from garbage_env.parallel import threads

SLOW = {"garbage": 950, "copies": 5, "wilds": 0}  # A block is some 30 million steps.


@pytest.mark.parametrize(("entry", "luck"), [("advance", False), ("advance_adjusted", True)])
def test_the_kernel_comes_back_to_python_often(monkeypatch, entry, luck):
    steps, original = [], getattr(matches, entry)

    def counted(*arguments):
        done = original(*arguments)
        steps.append(int(arguments[-4]["steps"].sum()) - sum(steps))
        return done

    monkeypatch.setattr(matches, entry, counted)
    result = arena.play(["greedy", "random"], games=100, luck=luck, **SLOW)
    assert len(steps) > 2 and max(steps) < 250_000
    assert sum(steps) == round(100 * result.steps_per_match)


@pytest.mark.parametrize("first", ["greedy", lambda seen, masks: last_legal(masks)])
def test_an_interrupt_stops_the_other_threads_too(monkeypatch, first):
    """One thread is interrupted. Each other one is held in a call until it has been told to stop."""
    play_out, flags, calls, one_left = blocks._play_out, [], [], threading.Lock()

    def noting(*arguments):
        flags.append(arguments[-1])
        return play_out(*arguments)

    def advance(games, piles, rows, actions, original=matches.advance):
        if len(games) < 100:  # The warm-up.
            return original(games, piles, rows, actions)
        calls.append(len(rows))
        if (
            rows[0] == 0
            and games["seating"]["matches"][0] == 1
            and one_left.acquire(blocking=False)
        ):
            raise KeyboardInterrupt
        assert flags[-1].wait(600)
        return 1

    monkeypatch.setattr(blocks, "_play_out", noting)
    monkeypatch.setattr(matches, "advance", advance)
    with pytest.raises(KeyboardInterrupt):
        arena.play([first, "random"], games=48_000, luck=False, workers=2)
    both = threading.Barrier(2)
    list(threads.pool(2).map(lambda _: both.wait(), range(2)))  # The pool is idle again.
    assert 1 <= len(calls) <= 3


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it reads glibc's mutex")
def test_a_command_that_cannot_hear_it_is_ended():
    # Locking a mutex twice stands in for the compiler: the main thread never runs its handler.
    code = """
import ctypes, os, signal, sys, threading
from garbage_env.cli import interrupts
interrupts._PATIENCE_SECONDS = 0
lock, mutex = ctypes.CDLL(None).pthread_mutex_lock, ctypes.create_string_buffer(64)
def press_ctrl_c():
    while int.from_bytes(mutex.raw[:4], sys.byteorder) != 2:  # Locked, with a thread waiting.
        os.sched_yield()
    os.kill(os.getpid(), signal.SIGINT)
with interrupts.prompt():
    threading.Thread(target=press_ctrl_c).start()
    lock(mutex), lock(mutex)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=600)
    assert (done.returncode, done.stderr) == (130, b"garbage: interrupted\n")
