"""Counts how often a section of a written guide is rightly and wrongly quoted.

python -m tests.lab.guides
"""

import json
import tempfile
from collections import Counter
from pathlib import Path

from bot import Precedent

DATA = Path(__file__).with_name("data") / "guides.jsonl"


def main():
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder, Precedent(f"{folder}/a.db", create=True) as kb:
        for guide in map(json.loads, DATA.read_text(encoding="utf-8").splitlines()):
            file, project = Path(folder, "guide.md"), guide["name"]
            file.write_text(guide["text"], encoding="utf-8")
            kb.ingest(file, url=f"https://example.org/{project}", project=project)
            for question, heading in guide["questions"]:
                found = kb.ask(question, projects=[project], llm=False).documents
                outcome = "wrong section" if found else "nothing"
                if found and heading and found[0].title.endswith(heading.replace("`", "")):
                    outcome = "right section"
                counts["answered" if heading else "not answered", outcome] += 1
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{kind} by the guide, and got {outcome}: {count}")


if __name__ == "__main__":
    main()
