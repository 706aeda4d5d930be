"""Write it: fence the stale worker

Workers share a SQLite table of runs, each through a connection of its own. When a worker goes
silent, another claims its run. But the first may only be frozen, and when it wakes it saves an old
step over the new one. Fence it out, with the number of the attempt.

- `claim(db, run_id)` takes the run over, and returns the new attempt's number: 1 for that run's
  first claim, then 2, and so on. It leaves the saved step as it is.
- `save(db, run_id, attempt, step)` stores the step and returns True if `attempt` is the run's
  latest claim. Otherwise it changes nothing and returns False. An attempt may save many times.
- A worker can freeze between any two SQL statements while another claims the run. Even then, no two
  claims get the same number, and an old attempt saves nothing.

The run's row exists already, and each statement is committed at once. Two things in SQLite help:
`db.execute(...).rowcount` is the number of rows that an UPDATE changed, and an UPDATE that ends in
`RETURNING attempt` gives that column's new value, as a SELECT would.
"""

import sqlite3

TABLE = "CREATE TABLE runs (id TEXT PRIMARY KEY, attempt INTEGER DEFAULT 0, step TEXT)"


def claim(db: sqlite3.Connection, run_id: str) -> int:
    return 1


def save(db: sqlite3.Connection, run_id: str, attempt: int, step: str) -> bool:
    db.execute("UPDATE runs SET step = ? WHERE id = ?", (step, run_id))
    return True


if __name__ == "__main__":
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.execute(TABLE)
    db.execute("INSERT INTO runs (id) VALUES ('refund')")
    frozen, rescuer = claim(db, "refund"), claim(db, "refund")
    print("The rescuer saves:", save(db, "refund", rescuer, "notify"))
    print("The frozen worker saves:", save(db, "refund", frozen, "approve"))
    print(db.execute("SELECT * FROM runs").fetchall())
    db.close()
