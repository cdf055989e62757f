"""Servers with a plan's policy, and what tests ask of them."""

from harness import until
from table_peer import Tables, run

# Windows last 400 days, so that no test is likely to meet its end.
POLICY = """
attributes:
  api_key: {secret: true}
  account: {table: keys, by: api_key}
  token: {secret: true}
  plan: {table: customers, by: account, default: free}
  quota: {table: customers, by: account}
rules:
  - {name: rate, match: {api_key: "*"}, key: [api_key], limit: 1M/day}
  - name: quota
    match: {api_key: "*"}
    key: [account]
    algorithm: fixed_window
    limit: 10/400d
    limit_from: quota
    anchor: 2020-01-01
    history: 3
    notify_at: [50%, 100%]
    tiers:
      - {match: {plan: pro}, soft: true}
      - {match: {plan: internal}, limit: unlimited}
  - {name: tokens, match: {token: "*"}, key: [token], algorithm: fixed_window, limit: 9/400d,
     history: 1}
  - {name: slots, match: {job: "*"}, key: [job], algorithm: concurrency, limit: 1}
"""
DURABLE = POLICY.replace("history: 3", "history: 3\n    durable: true")
STORES = ["memory", "state", "redis", "cluster"]


def key_of(account):
    return f"sk_live_of_{account}"


class Plans(Tables):
    def enrol(self, customers):
        keys = {key_of(account): {"account": account} for account in customers}
        assert self.put_all("keys", keys).status == 200
        assert self.put_all("customers", customers).status == 200

    def await_row(self, table, key):
        until(lambda: self.row("GET", table, key).status == 200)

    def decide(self, op, account, **fields):
        body = {"attributes": {"api_key": key_of(account)}} | fields
        return self.server.post(f"/v1/{op}", body).json

    def usage(self, query="", rule="quota"):
        rows, cursor = [], ""
        while cursor is not None:
            page = self.get(f"/v1/usage?rule={rule}&cursor={cursor}{query}")
            rows += page["usage"]
            cursor = page["next"]
        return rows

    def totals(self):
        rows = self.usage()
        totals = {row["attributes"]["account"]: row["used"] for row in rows}
        assert len(totals) == len(rows)
        return totals

    def command(self, *words, text=None):
        return run(self.server.process.args[0], *words, "--server", self.address, text=text)
