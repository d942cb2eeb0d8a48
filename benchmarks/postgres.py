"""A real PostgreSQL server, and PgBouncer, for the tests and the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg

PASSWORD = "s3cret-pass"
MISSING = "PostgreSQL with pgvector was not found. Put its bin folder on PATH or in POSTGRES_BIN."


def programs() -> Path | None:
    found = shutil.which("pg_config", path=os.environ.get("POSTGRES_BIN"))
    if not (found and (Path(found).parent / "initdb").exists()):
        return None
    shared = subprocess.check_output([found, "--sharedir"], text=True).strip()
    return Path(found).parent if Path(shared, "extension/vector.control").exists() else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Postgres:
    folder: Path
    port: int

    @property
    def url(self) -> str:
        return f"postgresql://qindex:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def start(self) -> None:
        settings = f"-p {self.port} -h 127.0.0.1 -k '' -c shared_buffers=512MB"
        self.run("pg_ctl", "start", "-l", "log", "-o", f"{settings} -c maintenance_work_mem=512MB")

    def stop(self) -> None:
        """As in a crash."""
        self.run("pg_ctl", "stop", "-m", "immediate")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, but nothing answers on them."""
        with psycopg.connect(self.url) as connection:
            found = connection.execute("select pid from pg_stat_activity").fetchall()
        main = (self.folder / "data" / "postmaster.pid").read_text().split()[0]

        def send(what: int) -> None:
            for process in (int(main), *(pid for (pid,) in found)):
                with suppress(ProcessLookupError):
                    os.kill(process, what)

        send(signal.SIGSTOP)
        try:
            yield
        finally:
            send(signal.SIGCONT)

    def run(self, program: str, *arguments: str) -> None:
        folder = programs()
        if folder is None:
            raise RuntimeError(MISSING)
        subprocess.run(
            [folder / program, "-D", "data", *arguments],
            cwd=self.folder,
            user=_user(),
            env=os.environ | {"LC_ALL": "C"},
            stdout=subprocess.DEVNULL,
            check=True,
        )


@contextmanager
def postgres(replica_of: Postgres | None = None) -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder), free_port())
        if user := _user():
            shutil.chown(folder, user)
        if replica_of:
            server.run("pg_basebackup", "-d", replica_of.url, "-R", "--checkpoint=fast", "-N")
        else:
            (server.folder / "password").write_text(PASSWORD)
            server.run("initdb", "-N", "-Uqindex", "-EUTF8", "-Ascram-sha-256", "--pwfile=password")
        server.start()
        try:
            yield server
        finally:
            server.stop()


def pgbouncer_program() -> str | None:
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@contextmanager
def pgbouncer(server: Postgres, connections: int) -> Iterator[str]:
    """The URL of one in transaction mode, whose clients share this many connections."""
    port = free_port()
    (server.folder / "users").write_text(f'"qindex" "{PASSWORD}"\n')
    (server.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users\n"
        f"pool_mode = transaction\ndefault_pool_size = {connections}\n"
    )
    command = [pgbouncer_program() or "pgbouncer", "-q", "pgbouncer.ini"]
    with subprocess.Popen(command, cwd=server.folder, user=_user()) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield Postgres(server.folder, port).url
        finally:
            process.kill()


def _user() -> str | None:
    return "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
