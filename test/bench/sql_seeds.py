"""Writes seeds for the SQLite harness: scripts of valid statements, one to a line.

usage: sql_seeds.py FOLDER
"""

from __future__ import annotations

import sys
from pathlib import Path
from random import Random

SCRIPTS = 8
STATEMENTS = 100

# {t} is the script's own table, {n} and {m} are numbers, {w} is a word.
SCHEMA = (
    "CREATE TABLE {t}(id INTEGER PRIMARY KEY, name TEXT, score REAL, kind INT DEFAULT {n});",
    "CREATE TABLE tags(item INT, tag TEXT, UNIQUE(item, tag));",
    "CREATE TABLE log(item INT, old REAL, new REAL);",
    "CREATE INDEX by_name ON {t}(name, kind);",
    "CREATE VIEW best AS SELECT name, max(score) AS top FROM {t} GROUP BY name;",
    "CREATE TRIGGER note AFTER UPDATE ON {t} BEGIN "
    "INSERT INTO log VALUES(new.id, old.score, new.score); END;",
)
CHANGES = (
    "INSERT INTO {t}(name, score) VALUES('{w}', {n}.{m});",
    "REPLACE INTO {t} VALUES({n}, '{w}', {m}, {m} % 5);",
    "INSERT OR IGNORE INTO tags SELECT id, '{w}' FROM {t} WHERE score > {n};",
    "INSERT INTO {t}(id, name) VALUES({n}, '{w}') ON CONFLICT(id) DO UPDATE SET kind = {m};",
    "UPDATE {t} SET score = score * 2 - {n} WHERE name = '{w}';",
    "DELETE FROM tags WHERE item BETWEEN {n} AND {m};",
)
QUERIES = (
    "SELECT * FROM best WHERE top > {n} ORDER BY 2 DESC LIMIT {m};",
    "SELECT tag, count(*), avg(score) FROM {t} JOIN tags ON item = id GROUP BY tag;",
    "SELECT upper(name), substr(name, 2), round(score) FROM {t} WHERE name LIKE '%{w}%';",
    "SELECT id FROM {t} WHERE id NOT IN (SELECT item FROM log) UNION SELECT {n};",
    "SELECT name, rank() OVER (PARTITION BY kind ORDER BY score) FROM {t};",
    "SELECT CASE WHEN new > {n} THEN hex(old) ELSE printf('%d', {m}) END FROM log;",
)
WORDS = ("ash", "birch", "cedar", "elm", "fir", "oak", "pine", "yew")


def script(number: int) -> str:
    """The same text for the same number. No two scripts share their first line."""
    random = Random(number)
    body = random.choices(CHANGES * 2 + QUERIES, k=STATEMENTS - len(SCHEMA))
    return "".join(
        template.format(
            t=f"t{number}", n=random.randrange(50), m=random.randrange(50), w=random.choice(WORDS)
        )
        + "\n"
        for template in (*SCHEMA, *body)
    )


def write_scripts(folder: Path) -> None:
    for number in range(SCRIPTS):
        (folder / f"script{number}.sql").write_text(script(number))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_scripts(Path(sys.argv[1]))
