"""A Ray cluster of two nodes, in a network namespace that has nothing but loopback.

Ray reaches for cloud metadata addresses and its usage server unless it is told not to. It is told
not to, and the namespace holds even if a new version finds another way.
"""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib

ADDRESS, CLIENT_ADDRESS = "127.0.0.1:6379", "ray://127.0.0.1:10001"
AS_ROOT = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
# Its processes are apart too, so they all end with the first one.
ISOLATED = ["unshare", *AS_ROOT, "--net", "--pid", "--fork", "--mount-proc"]
HOLDER = """
import fcntl, socket, struct, sys
GET_FLAGS, SET_FLAGS, UP = 0x8913, 0x8914, 1
fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
def is_up(name):
    return fcntl.ioctl(socket.socket(), GET_FLAGS, struct.pack("16s24x", name.encode()))[16] & UP
print(*(name for _, name in socket.if_nameindex() if is_up(name)), flush=True)
sys.stdin.read()
"""
# Runs commands that come on stdin. One connection serves them all, so Ray keeps its workers warm.
DRIVER = """
import contextlib, io, json, os, runpy, sys
from garbage_env.cli import main
forget_agents = runpy.run_path(sys.argv[1])["forget_agents"]
for line in sys.stdin:
    forget_agents()
    folder, preamble, arguments = json.loads(line)
    os.chdir(folder)
    with contextlib.ExitStack() as undo:
        exec(preamble)
        out = undo.enter_context(contextlib.redirect_stdout(io.StringIO()))
        err = undo.enter_context(contextlib.redirect_stderr(io.StringIO()))
        code = main(arguments)
    print("answer", json.dumps([code, out.getvalue(), err.getvalue()]), flush=True)
"""


def can_isolate():
    with contextlib.suppress(FileNotFoundError):
        return subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
    return False


class Cluster(contextlib.ExitStack):
    def __init__(self, home):
        super().__init__()
        self.home = home
        (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        self.variables = {key: one for key, one in os.environ.items() if not key.startswith("RAY_")}
        self.variables |= {
            "HOME": str(home),
            "MPLCONFIGDIR": matplotlib.get_cachedir(),  # Else a worker lists the fonts anew.
            "RAY_TMPDIR": self.enter_context(
                tempfile.TemporaryDirectory()
            ),  # Sockets need it short.
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # Else `ray start` reports that statistics are off.
            "PYTHONUNBUFFERED": "1",
            "GRPC_ENABLE_FORK_SUPPORT": "0",  # Else the server for ray:// now and then dies as it forks.
        }
        self._inside = []
        holder = self.start(*ISOLATED, sys.executable, "-c", HOLDER)
        assert holder.stdout.readline() == "lo\n"
        user = ["--user", "--preserve-credentials"] if AS_ROOT else []
        self._inside = ["nsenter", f"--target={holder.pid}", *user, "--net", "--mount", "--wd"]
        self._inside.append(f"--pid=/proc/{holder.pid}/ns/pid_for_children")

    def start(self, *command):
        process = subprocess.Popen(
            [*self._inside, *command],
            env=self.variables,
            cwd=self.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.enter_context(process)
        self.callback(self.kill, process)
        return process

    @staticmethod
    def kill(process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def node(self, *flags, hidden=None):
        """Start a node, to which the folder `hidden` looks empty."""
        command = [Path(sys.executable).with_name("ray"), "start", "--block", *flags]
        command += ["--node-ip-address=127.0.0.1", "--disable-usage-stats", "--num-gpus=0"]
        command += ["--object-store-memory=100000000", "--include-log-monitor=false"]
        if hidden:
            cover = 'mount -t tmpfs none "$0" && exec "$@"'
            command = ["unshare", "--mount", "sh", "-c", cover, hidden, *command]
        process, said = self.start(*command), ""
        while "Ray runtime started" not in said:
            said += (line := process.stdout.readline())
            assert line, said
        return process

    def driver(self, sees_nodes=True):
        """A function that runs a command line, and gives its exit code, stdout and stderr."""
        apart = [] if sees_nodes else ["unshare", "--pid", "--fork", "--mount-proc"]
        process = self.start(
            *apart, sys.executable, "-P", "-c", DRIVER, Path(__file__).with_name("user_files.py")
        )

        def run(*arguments, preamble=""):
            request = [str(Path.cwd()), preamble, list(map(str, arguments))]
            print(json.dumps(request), file=process.stdin, flush=True)
            said = ""
            while not (line := process.stdout.readline()).startswith("answer "):
                said += line
                assert line, said
            return json.loads(line.removeprefix("answer "))

        return run
