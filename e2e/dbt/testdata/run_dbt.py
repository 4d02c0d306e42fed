"""Runs dbt Core on the project in the current folder, one command for each line of standard input.

conda-forge has no adapter for either target, so this one posts each statement to the test, at $TARGET_URL.
Parsing, Jinja, quoting, tests, freshness and materialisations are dbt's own.
"""

import json
import os
import sys
import types
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass, field

import agate
from dateutil.parser import parse as parse_time
from dbt.adapters.base import AdapterPlugin, BaseRelation, Column
from dbt.adapters.contracts.connection import AdapterResponse, Credentials
from dbt.adapters.contracts.relation import Policy
from dbt.adapters.sql import SQLAdapter, SQLConnectionManager
from dbt.cli.main import dbtRunner
from dbt_common.exceptions import DbtDatabaseError

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def post(path, sql):
    with direct.open(os.environ["TARGET_URL"] + path, sql.encode()) as response:
        answer = json.load(response)
    if answer["error"]:
        raise DbtDatabaseError(answer["error"])
    return [json.loads(row) for row in answer["rows"] or []]


@dataclass
class RelayCredentials(Credentials):
    type = "relay"
    unique_field = "relay"

    def _connection_keys(self):
        return ("database", "schema")


class Connections(SQLConnectionManager):
    TYPE = "relay"

    @contextmanager
    def exception_handler(self, sql):
        yield

    @classmethod
    def open(cls, connection):
        connection.state, connection.handle = "open", None
        return connection

    @classmethod
    def get_response(cls, cursor):
        return AdapterResponse(_message="OK")

    def nothing(self, *args):
        pass

    begin = commit = cancel = nothing

    def execute(self, sql, auto_begin=False, fetch=False, limit=None):
        # dbt also fetches when it makes a temporary table.
        rows = post("/query" if fetch and not sql.lstrip().startswith("create") else "/exec", sql)
        names = list(rows[0]) if rows else []
        values = [[parse_time(v) if v and k.endswith("_at") else v for k, v in row.items()] for row in rows]
        # A fork keeps its values as they are.
        table = agate.Table([agate.Row(v, names) for v in values], names, [agate.Text()] * len(names), _is_fork=True)
        return self.get_response(None), table


@dataclass(frozen=True, eq=False, repr=False)
class Relation(BaseRelation):
    # The Snowflake test server keeps its one database under another name.
    include_policy: Policy = field(default_factory=lambda: Policy(database=False))


class RelayAdapter(SQLAdapter):
    ConnectionManager = Connections
    Relation = Relation

    @classmethod
    def date_function(cls):
        return "now()"

    def valid_incremental_strategies(self):
        return ["delete+insert"]


plugin = types.ModuleType("dbt.adapters.relay")
plugin.Plugin = AdapterPlugin(RelayAdapter, RelayCredentials, os.path.join(os.path.dirname(os.path.abspath(__file__)), "relay"))
version = types.ModuleType("dbt.adapters.relay.__version__")
version.version = "1.0.0"
sys.modules.update({plugin.__name__: plugin, version.__name__: version})

answers, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    result = dbtRunner().invoke(line.split())
    print(json.dumps({"success": result.success, "exception": str(result.exception or "")}), file=answers, flush=True)
