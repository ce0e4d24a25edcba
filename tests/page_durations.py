"""Records each page's duration in the last build, for the time estimate of a first build.

Run `python -m tests.page_durations` after a cold build on two cores.
"""

import json

from lib._paths import ROOT
from lib.book.site.progress import DURATIONS_FILE

if __name__ == "__main__":
    results = json.loads((ROOT / "_build/html/results.json").read_text(encoding="utf-8"))
    durations = {page["page"]: max(1, round(page["seconds"])) for page in results["pages"]}
    DURATIONS_FILE.write_text(json.dumps(durations, indent=1) + "\n", encoding="utf-8")
