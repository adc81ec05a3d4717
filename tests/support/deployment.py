"""Real handraise processes, started with the very commands and settings of compose.yaml and the Dockerfile.

Only the addresses differ: everything listens on free loopback ports. A process that dies is started again.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from handraise_worker.installation import open_installation
from handraise_worker.settings import PREFIX, read_settings
from tests.support.postgres import Postgres, free_port
from tests.support.programs import ROOT
from tests.support.redis import Redis
from tests.support.waiting import wait_until

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
SECRET_KEY = "a key for this deployment only"


def image_command(instruction):
    """The Dockerfile's ENTRYPOINT, CMD or HEALTHCHECK."""
    return json.loads(re.search(rf"^{instruction} [^\[]*(\[.*\])$", (ROOT / "Dockerfile").read_text(), re.M)[1])


class Deployment:
    """The image run alone: one server, on SQLite."""

    def __init__(self, folder, **settings):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = {}
        self.unasked_exits = []
        """The last log line, in a list, of each process that ended without being killed."""
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
        self.environment |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "HANDRAISE_HOME": str(self.folder / "home"),
            "HANDRAISE_PRIVATE_HOSTS": "127.0.0.1",
            **{f"{PREFIX}{name.upper()}": str(value) for name, value in settings.items()},
        }
        self._cleanup, self._stopping = ExitStack(), threading.Event()

    def __enter__(self):
        with ExitStack() as self._cleanup:
            self.commands = self._prepare()
            self.app = open_installation(read_settings(self.environment))
            self._cleanup.callback(self.app.db.close)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    def start(self):
        for name in self.commands:
            self._launch(name)
        self._supervisor = threading.Thread(target=self._restart_the_dead)
        self._supervisor.start()
        self._cleanup.callback(self._kill_all)

    def stop(self):
        """Ask each process to stop, as Docker does. Returns their exit statuses."""
        self._stop_restarting()
        for process in self.processes.values():
            process.terminate()
        return {name: process.wait(120) for name, process in self.processes.items()}

    def kill(self, name):
        """SIGKILL for this process alone: its children must notice by themselves."""
        process = self.processes[name]
        process.kill()
        wait_until(lambda: self.processes[name] is not process, f"{name} is started again")
        wait_until(lambda: not family(process.pid), f"the children of {name} have ended")

    def name_of(self, pid):
        """Which process this is, or is a child of."""
        return next((name for name, process in self.processes.items() if pid in family(process.pid)), None)

    def is_healthy(self):
        check = self._local(image_command("HEALTHCHECK"))
        return subprocess.run(check, env=self.environment, stderr=subprocess.DEVNULL).returncode == 0

    def log_lines(self):
        return [line for name in self.commands for line in (self.folder / f"{name}.log").read_text().splitlines()]

    def _prepare(self):
        return {"web": image_command("CMD")}

    def _local(self, words):
        return [word.replace("8000", str(self.port)).replace("0.0.0.0", "127.0.0.1") for word in words]

    def _popen(self, name, command):
        words = self._local([*image_command("ENTRYPOINT"), *command])
        with (self.folder / f"{name}.log").open("a") as log:
            return subprocess.Popen(
                words, env=self.environment, stdout=subprocess.DEVNULL, stderr=log, start_new_session=True
            )

    def _launch(self, name):
        self.processes[name] = self._popen(name, self.commands[name])

    def _restart_the_dead(self):
        while not self._stopping.wait(0.1):
            for name, process in self.processes.items():
                if process.poll() is not None:
                    if process.returncode != -signal.SIGKILL:
                        self.unasked_exits.append((self.folder / f"{name}.log").read_text().splitlines()[-1:])
                    self._launch(name)

    def _stop_restarting(self):
        self._stopping.set()
        self._supervisor.join()

    def _kill_all(self):
        self._stop_restarting()
        for process in self.processes.values():
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


class Production(Deployment):
    """compose.yaml with two workers and two schedulers."""

    def __init__(self, folder, *, durable=False, **settings):
        super().__init__(folder, **settings)
        self._durable = durable

    def _prepare(self):
        self.postgres = self._cleanup.enter_context(Postgres(durable=self._durable))
        self.redis = self._cleanup.enter_context(Redis())
        self.postgres.create_database(name="handraise")
        given = {"POSTGRES_PASSWORD": "unchecked", "HANDRAISE_SECRET_KEY": SECRET_KEY, "HANDRAISE_BASE_URL": self.url}
        for name, value in SERVICES["web"]["environment"].items():
            value = re.sub(r"\$\{(\w+)[^}]*\}", lambda match: given[match[1]], value)
            value = value.replace("postgres:5432", f"127.0.0.1:{self.postgres.port}")
            self.environment[name] = value.replace("redis:6379", f"127.0.0.1:{self.redis.port}")
        assert self._popen("migrate", SERVICES["migrate"]["command"]).wait() == 0
        copies = {f"{name}-{number}": name for name in ("worker", "scheduler") for number in (1, 2)}
        return {name: SERVICES[service]["command"] for name, service in {"web": "web", **copies}.items()}


def family(leader):
    """The living processes of the group that this one leads, and its children in other groups."""
    pids = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent, group = stat.read_text().rpartition(")")[2].split()[:3]
            if leader in (int(parent), int(group)) and state != "Z":
                pids.append(int(stat.parent.name))
    return pids
