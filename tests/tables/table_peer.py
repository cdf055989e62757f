"""A server whose policy reads two tables, and a client of their routes."""

import json
import subprocess
from urllib.parse import quote

from admin_peer import Admin
from harness import PATIENCE_SECONDS, environment, request

KEY = "sk_live_0123456789"
RULES = """
rules:
  - name: monthly
    match: {api_key: "*"}
    key: [account]
    algorithm: fixed_window
    limit: 10/month
    limit_from: quota
    anchor: renews
    tiers: [{match: {plan: pro}, limit: 100/month}]
  - {name: seats, match: {user: "*"}, limit: 10/day, limit_from: seats, on_store_error: allow}
  - {name: other, match: {other: "*"}, limit: 10/day}
"""
POLICY = """
attributes:
  api_key: {secret: true}
  user: {fold: true}
  account: {table: keys, by: api_key}
  plan: {table: customers, by: account, default: free}
  quota: {table: customers, by: account}
  renews: {table: customers, by: account, column: period_start}
  seats: {table: users, by: user}
""" + RULES


class Tables(Admin):
    def row(self, method, table, key, columns=None):
        body = "" if columns is None else json.dumps(columns)
        return self.ask(request(method, f"/v1/tables/{table}/{quote(key, safe='')}", body))

    def put(self, table, key, **columns):
        reply = self.row("PUT", table, key, columns)
        assert reply.status == 200, reply.body
        return reply.json

    def put_all(self, table, rows, **fields):
        listed = [{"key": key, "columns": columns} for key, columns in rows.items()]
        return self.post(f"/v1/tables/{table}", {"rows": listed} | fields)

    def rows(self, table):
        found, cursor = {}, ""
        while cursor is not None:
            page = self.get(f"/v1/tables/{table}?cursor={cursor}")
            found |= {row["key"]: row["columns"] for row in page["rows"]}
            cursor = page["next"]
        return found

    def sign_up(self, **columns):
        self.put("keys", KEY, account="acme")
        self.put("customers", "acme", **columns)

    def limit(self):
        return self.server.post("/v1/peek", f"api_key={KEY}").json["rules"][0]["limit"]


def run(program, *words, text=None, folder=None):
    return subprocess.run([program, *words], input=text, capture_output=True, text=True, cwd=folder,
                          env=environment(), timeout=PATIENCE_SECONDS, check=False)
