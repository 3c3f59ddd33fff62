"""Counts the test cases of Bazel runs, from their build event files."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def verdict(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "skipped" if case.find("skipped") is not None else "passed"


def count_run(event_file: Path) -> Counter[str]:
    """A Python test target counts as one case, and so does a run that fails outside any case."""
    counts: Counter[str] = Counter()
    succeeded = False
    for event in map(json.loads, event_file.read_text().splitlines()):
        succeeded |= event.get("finished", {}).get("overallSuccess", False)
        for output in event.get("testResult", {}).get("testActionOutput", []):
            if output["name"] == "test.xml":
                report = ElementTree.parse(unquote(urlparse(output["uri"]).path))
                counts.update(map(verdict, report.iter("testcase")))
    if not succeeded and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("event_files", nargs="+", type=Path)
    parser.add_argument("--failed-step", action="append", default=[], help="counts as a failure")
    options = parser.parse_args()
    counts = sum(map(count_run, options.event_files), Counter(failed=len(options.failed_step)))
    if counts["skipped"]:
        print(f"{counts['skipped']} skipped")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return counts["failed"] > 0


if __name__ == "__main__":
    sys.exit(main())
