"""The same timings, saved in many ways, must read the same."""

import tempfile
import unittest
from pathlib import Path

import numpy as np

from part2_lang.detect_gc.timings_file import Choices, read_timings
from tools.cli import UserError

VALUES = [round(900 + (i * 37 % 11) * 41.25, 2) for i in range(40)]


def lines(shape, mark="."):
    rows = (shape.format(i=i, v=v, half=v / 2) for i, v in enumerate(VALUES))
    return "".join(row.replace(".", mark) + "\n" for row in rows)


def read(content, **choices):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "timings.csv")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_timings(path, Choices(**choices))


class TimingsFileTest(unittest.TestCase):
    def assert_refused(self, content, message, **choices):
        with self.assertRaisesRegex(UserError, message):
            read(content, **choices)

    def test_layouts(self):
        table = "call,duration\n" + lines("{i},{v}")
        layouts = {
            "bare": lines("{v}"),
            "scientific": lines("{v:e}"),
            "padded": lines("  {v} "),
            "unnamed columns": lines("{i},{v}"),
            "named": table,
            "quoted": '"call","duration"\n' + lines('"{i}","{v}"'),
            "Excel": ("\ufeff" + table).replace("\n", "\r\n"),
            "PowerShell": table.encode("utf-16"),
            "old Mac": table.replace("\n", "\r"),
            "title": "Run 7, on the laptop\n\n" + table,
            "fenced": f"```csv\n{table}```\n",
            "blank rows": table.replace("\n", "\n\n,\n"),
            "comments": "# made by run.sh\n" + table + "# done\n",
            "total": table + "Total,99999\n\nMeasured twice\n",
            "two runs": table.replace("\n20,", "\ncall,duration\n20,"),
            "tabs": table.replace(",", "\t"),
            "spaces": table.replace(",", "   "),
            "trailing separator": table.replace("\n", ",\n"),
            "semicolons": "sep=;\ncall;duration\n" + lines("{i};{v}", ","),
            "decimal comma": "duration\n" + lines("{v}", ","),
            "thousands": "call,duration\n" + lines('{i},"{v:,}"'),
            "unquoted thousands": "duration\n" + lines("{v:,}"),
            "text column": "name,size,Elapsed\n" + lines("build tree,4,{v}"),
            "pandas": ",0\n" + lines("{i},{v}"),
            "log": lines("call {i} took {v} ms"),
            "constant column": "size,value\n" + lines("4,{v}"),
            "time stamps": "time,value\n" + lines("17000{i:02}.5,{v}"),
        }
        for name, content in layouts.items():
            with self.subTest(name):
                self.assertEqual(read(content).timings.wall.tolist(), VALUES)

    def test_units(self):
        for heading, unit in {"wall_ns": "ns", "Time (µs)": "us", "tookMillis": "ms"}.items():
            self.assertEqual(read(f"{heading}\n" + lines("{v}")).unit, unit)
        self.assertEqual(read(("Time (µs)\n" + lines("{v}")).encode("cp1252")).unit, "us")
        self.assertEqual(read("call,time\n,ms\n" + lines("{i},{v}")).unit, "ms")
        self.assertEqual(read(lines("{v} ms")).unit, "ms")
        self.assertEqual(read(lines("call {i} took {v} seconds")).unit, "s")
        self.assertIsNone(read("calls\n" + lines("{v}")).unit)
        self.assertEqual(read(lines("{v}"), unit="s").unit, "s")
        go = read(lines("{v}µs") + "1.5ms\n")
        np.testing.assert_allclose(go.timings.wall, [*VALUES, 1500])

    def test_columns_by_name_or_number(self):
        content = "a,Long Name,c\n" + lines("{i},{v},{half}")
        self.assert_refused(content, '"Long Name", "c" could each hold')
        for column in ("long_name", "2"):
            found = read(content, column=column, cpu_column="C")
            self.assertEqual(found.timings.wall.tolist(), VALUES)
            self.assertEqual((found.timings.cpu * 2).tolist(), VALUES)
        self.assert_refused(content, 'no numeric column "4".*"Long Name"', column="4")

    def test_cpu_time_is_found_by_its_heading_and_converted(self):
        found = read("cpu_ms,wall_us\n" + lines("{v},{v}"))
        np.testing.assert_allclose(found.timings.cpu, found.timings.wall * 1000)
        self.assertEqual(read("wall,cpu\n" + lines("{v},{half}")).cpu_column, "cpu")
        for heading in ("cpu id,wall_us", "cpu %,wall", "cpu,time"):
            self.assertIsNone(read(f"{heading}\n" + lines("1,{v}")).timings.cpu)

    def test_an_ambiguous_comma_is_not_guessed(self):
        self.assert_refused("time\n" + "1,250\n990\n" * 20, "decimals or thousands")
        self.assert_refused("1,25\n1,5\n" * 20, "--decimal")
        self.assertEqual(read("1,25\n" * 40, decimal=",").timings.wall[0], 1.25)
        self.assertEqual(read("time\n" + "1,250\n" * 40, decimal=".").timings.wall[0], 1250)

    def test_a_mark_that_changes_only_the_scale_is_guessed_aloud(self):
        for mark, other in (",.", ".,"):
            content = "call;time\n" + lines("{i};1.250", mark)
            found = read(content)
            self.assertEqual(found.timings.wall[0], 1.25)
            self.assertIn("--decimal", found.notes[0])
            self.assertEqual(read(content, decimal=other).timings.wall[0], 1250)
            self.assert_refused(content + "40;990\n", "could mark decimals or thousands")
        self.assertEqual(read("call,time\n" + lines("{i},1.250")).notes, [])

    def test_a_spoilt_call_number_loses_no_call(self):
        for first in ("", "about 0"):
            content = "call,time\n" + first + lines("{i},{v}")[1:]
            self.assertEqual(read(content).timings.wall.tolist(), VALUES)

    def test_call_numbers_and_time_stamps_are_not_taken_for_durations(self):
        for content in ("call,time\n" + lines("{i},"), lines("17000{i:02}.5")):
            self.assert_refused(content, "only rise")
        self.assertEqual(read(lines("{i}"), column="1").timings.wall[-1], 39)

    def test_refusals_name_the_cause(self):
        self.assert_refused("", "no numeric column")
        self.assert_refused("name\n" + "slow\n" * 40, "no numeric column")
        self.assert_refused("1\n2\n3\n", "too few rows: it has 3")
        self.assert_refused("1,2,3,4\n", "too few rows: it has 1")
        self.assert_refused("0\n" * 40, "every duration is 0")
        self.assert_refused(b"PK\3\4\0\0\0\1", "not a text file")
        for bad in ("N/A", "nan", "inf", "-3", "1.2.3", "1e999"):
            self.assert_refused(f"1.5\n{bad}\n" + lines("{v}"), f"line 2: .*'{bad}'")
        for bad in ("NaN", "n/a", "#DIV/0!", "about 402.51"):
            self.assert_refused(f"time\n{bad}\n" + lines("{v}"), "line 2")
        self.assert_refused(lines("{v}") + "NaN\n", "line 41")
        self.assert_refused("i,time\n0,5\n1,\n" + lines("{i},{v}"), "line 3")
        self.assert_refused("i,time\n0,5\n1,1,250\n" + lines("{i},{v}"), "line 3")
        with self.assertRaisesRegex(UserError, "cannot read"):
            read_timings(Path("missing.csv"), Choices())


if __name__ == "__main__":
    unittest.main()
