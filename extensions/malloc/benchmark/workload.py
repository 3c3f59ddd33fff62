"""A real job for Python: parses its own library, and passes records through JSON."""

import argparse
import ast
import json
import sys
from pathlib import Path

source = Path(argparse.__file__).read_text(encoding="utf-8")
total = 0
for _ in range(int(sys.argv[1])):
    trees = [ast.parse(source) for _ in range(2)]
    records = [{"id": n, "name": f"user{n}", "tags": [str(n % 7)] * (n % 5)} for n in range(40000)]
    total += len(ast.dump(trees[0])) + len(json.loads(json.dumps(records)))
print(total)
