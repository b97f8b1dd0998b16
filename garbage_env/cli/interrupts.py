"""How a command hears the signals that stop it."""

import contextlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from types import FrameType

EXIT_CODE = 128 + signal.SIGINT
_PATIENCE_SECONDS = 1.0


@contextlib.contextmanager
def prompt() -> Iterator[None]:
    """End the process if Ctrl-C goes unheard, as it does for seconds while LLVM compiles.

    That is as safe as a kill: files are written whole, and the system drops the locks.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    heard = threading.Event()

    def hear(number: int, frame: FrameType | None) -> None:
        heard.set()
        raise KeyboardInterrupt

    def watch(signals: socket.socket) -> None:
        with signals:
            while numbers := signals.recv(16):
                is_ours = signal.SIGINT in numbers and signal.getsignal(signal.SIGINT) is hear
                if is_ours and not heard.wait(_PATIENCE_SECONDS):
                    os.write(2, b"garbage: interrupted\n")
                    os._exit(EXIT_CODE)

    receiver, sender = socket.socketpair()
    with sender:
        sender.setblocking(False)
        threading.Thread(target=watch, args=(receiver,), daemon=True).start()
        earlier = signal.set_wakeup_fd(sender.fileno())
        signal.signal(signal.SIGINT, hear)
        try:
            yield
        finally:
            heard.set()
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.set_wakeup_fd(earlier)


@contextlib.contextmanager
def exit_when_terminated() -> Iterator[None]:
    """Raise `SystemExit` at a plain `kill` or a closed terminal, so that work can be saved."""
    with contextlib.ExitStack() as undo:
        in_main_thread = threading.current_thread() is threading.main_thread()
        for number in (signal.SIGTERM, getattr(signal, "SIGHUP", None)):
            if in_main_thread and number and signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, lambda heard, _: sys.exit(128 + heard))
                undo.callback(signal.signal, number, signal.SIG_DFL)
        yield
