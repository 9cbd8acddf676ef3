"""The shop's database, and the hooks that give each trial a new one."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

ORDERS = [
    (1042, "kim@example.com", 49.90, "delivered", "batch fault ZX-11"),
    (1043, "lee@example.com", 15.00, "delivered", ""),
]


def path_of(conversation):
    return Path(tempfile.gettempdir(), f"shop-{conversation['id']}.sqlite")


def connect(conversation):
    database = sqlite3.connect(path_of(conversation))
    database.row_factory = sqlite3.Row
    return closing(database)


def reset(conversation):
    with connect(conversation) as database:
        database.execute("CREATE TABLE orders (id, email, amount, status, note)")
        database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", ORDERS)
        database.commit()


def snapshot(conversation):
    with connect(conversation) as database:
        rows = database.execute("SELECT id, status FROM orders")
        return {"orders": {str(row["id"]): {"status": row["status"]} for row in rows}}


def close(conversation):
    path_of(conversation).unlink(missing_ok=True)
