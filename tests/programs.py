"""Other people's programs that some tests need."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest


def missing(what):
    fail = pytest.fail if os.environ.get("FACEWRIGHT_TEST_EVERYTHING") else pytest.skip
    fail(f"needs {what}; see .ci/run")


def program(name, folder=None):
    return shutil.which(name, path=folder) or missing(name)


class Postgres:
    """A server of its own, on a socket in a scratch folder."""

    def __init__(self):
        initdb = shutil.which("initdb", path=os.environ.get("FACEWRIGHT_TEST_POSTGRES"))
        self._bin = Path(initdb or missing("PostgreSQL with pgvector")).resolve().parent
        self._folder = tempfile.mkdtemp()
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync")
        self.control("start")
        if not self._sql("SELECT FROM pg_available_extensions WHERE name = 'vector'"):
            self.close()
            missing("PostgreSQL with pgvector")

    def new_url(self):
        name = f"test_{uuid.uuid4().hex}"
        self._sql(f"CREATE DATABASE {name}")
        return f"postgresql://test@/{name}?host={self._folder}"

    def control(self, action):
        options = f"-c listen_addresses= -k {self._folder}"
        self._run("pg_ctl", action, "--mode=immediate", "--log=log", f"--options={options}")

    def close(self):
        self.control("stop")
        shutil.rmtree(self._folder)

    def _run(self, name, *arguments):
        command = [self._bin / name, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)

    def _sql(self, statement):
        address = {"host": self._folder, "user": "test", "dbname": "postgres"}
        with psycopg.connect(**address, autocommit=True) as connection:
            return connection.execute(statement).rowcount
