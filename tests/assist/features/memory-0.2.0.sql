-- A dump of data/memory.sqlite as release 0.2.0 wrote it. $ROOT stands for the project's folder.
PRAGMA user_version=1;
BEGIN TRANSACTION;
CREATE TABLE items (
    id TEXT PRIMARY KEY, project INTEGER, kind TEXT NOT NULL, text TEXT NOT NULL,
    forbid TEXT NOT NULL, citations TEXT NOT NULL
);
INSERT INTO "items" VALUES('cae6517c',1,'rule','Use cents.','["float("]','[]');
INSERT INTO "items" VALUES('921b39af',1,'note','refund_order is audited.','[]','[["billing.py", "14f730e82d8a9f0e"]]');
CREATE TABLE projects (id INTEGER PRIMARY KEY, anchor BLOB UNIQUE NOT NULL, mark TEXT NOT NULL);
INSERT INTO "projects" VALUES(1,X'00','{"origin": "", "inode": 2148509, "entries": ["1798554085024263041 billing.py"]}');
CREATE TABLE records (
    kind TEXT NOT NULL, project INTEGER NOT NULL, id TEXT NOT NULL, updated REAL NOT NULL,
    state TEXT NOT NULL, PRIMARY KEY (kind, project, id)
);
INSERT INTO "records" VALUES('conversation',1,'d2edcf3f',1.79855408660702657699e+09,'{"id": "d2edcf3f", "stable": {"repo": "project", "files": [], "rules": "# Rule\nUse cents.\n\n", "owner": "$ROOT"}, "turns": [{"question": "What does refund_order do?", "items": [{"kind": "note", "body": "refund_order is audited.", "path": "", "lines": null, "title": "Note", "root": "", "asked": false, "stale": false, "digest": "", "tokens": 12}, {"kind": "retrieved", "body": "def refund_order(order):\n    return order.total * -1", "path": "billing.py", "lines": [0, 1], "title": "", "root": "$ROOT", "asked": false, "stale": false, "digest": "9438e402dcec0ad4", "tokens": 37}], "answer": "It negates the total.", "spoken": 14}, {"question": "Why?", "items": [], "answer": "It is money back.", "spoken": 7}], "first": 0}');
INSERT INTO "records" VALUES('audit',0,'88695b5d',1.79855408668060255056e+09,'{"id": "88695b5d", "root": "$ROOT", "question": "Bugs?", "speaker": "stand-in", "limit": 200, "tokens": 16, "seconds": null, "parts": [[{"path": "billing.py", "index": 0, "of": 1}]], "skipped": {}, "state": "done", "findings": ["No bugs."], "unread": [], "summary": "", "error": ""}');
COMMIT;
