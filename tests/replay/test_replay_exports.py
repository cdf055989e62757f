"""CSV exports, and JSON that is not one object a line."""

import csv
import io
import json

from replay_logs import START, line, lines, outcome, traffic

LIMIT = ("--limit", "10/min")
REQUESTS = traffic(100)
# Padded, so that a file is several times what is held at once.
RECORDS = [{"Time": START + second, "Client IP": ip, "note": 'a "}",\n;' * 30}
           for second, ip in REQUESTS]
HEADINGS = "time,ip,path"


def as_csv(records, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), **dialect)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def test_every_export_reads_as_the_log_does(replay):
    plain = as_csv(RECORDS)
    assert len(plain) > 2 * 128 * 1024
    exports = {
        "csv": plain,
        "semicolons": "\ufeffsep=;\r\nRequests;\r\n\r\n" + as_csv(RECORDS, delimiter=";"),
        "unicode text": as_csv([{"empty": "", **record} for record in RECORDS],
                               delimiter="\t").encode("utf-16"),
        "joined": as_csv(RECORDS[:9]) + as_csv(RECORDS[9:], quoting=csv.QUOTE_ALL),
        "cut off": plain + f"{START},10.0",
        "lines in a column": as_csv([{"@timestamp": START, "@message": text}
                                     for text in lines(REQUESTS)]),
        "array": json.dumps(RECORDS),
        "indented": json.dumps(RECORDS, indent=2),
        "two arrays": json.dumps(RECORDS[:9]) + "\n[]\n" + json.dumps(RECORDS[9:]),
        "from jq": "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS),
        "run together": "".join(json.dumps(record) for record in RECORDS),
        "named": json.dumps({"records": RECORDS, "next": {"token": "}"}}),
        "lines in an array": json.dumps({"events": [{"timestamp": START, "message": text}
                                                    for text in lines(REQUESTS)]}, indent=1)}
    clean = outcome(replay.json(*LIMIT, replay.save("a.log", lines(REQUESTS))))
    for name, export in exports.items():
        report = outcome(replay.json(*LIMIT, replay.save("export", export)))
        assert report["skipped_lines"] == ([] if name != "semicolons" else [
            {"file": "export", "line": 1, "problem": 'unreadable: "sep=;"'},
            {"file": "export", "line": 2, "problem": 'unreadable: "Requests;"'}]), name
        assert {**report, "skipped": 0, "skipped_lines": []} == clean, name


def test_a_bad_row_costs_only_its_own_line(replay):
    good = f"{START},192.0.2.1,/"
    log = [HEADINGS, f'{START},192.0.2.1,"/a"b', good, f"{START},192.0.2.1,/a,b", "x" * 200_000,
           good, "Total,2,", f'{START},192.0.2.1,"/open', good, good]
    report = replay.json(*LIMIT, replay.save("a.csv", log))
    assert (report["requests"], report["logs"][0]["format"]) == (4, "csv")
    assert [one["line"] for one in report["skipped_lines"]] == [2, 4, 5, 7, 8]


def test_a_bad_object_costs_only_itself(replay):
    good = json.dumps({"time": START, "ip": "192.0.2.1"})
    log = ["[", good + ",", '{"time": nonsense},', json.dumps({"a": "x" * 200_000}) + ",", good,
           "]", line(), "[" + good + ",", good[:20]]
    report = replay.json(*LIMIT, replay.save("a.json", log))
    assert report["requests"] == 4
    assert [one["line"] for one in report["skipped_lines"]] == [3, 4, 9]


def test_a_date_and_a_time_may_have_a_column_each(replay):
    log = replay.save("a.csv", ["Date;Time;IP address", "01.03.2027;10:00:05;192.0.2.1"])
    report = replay.json(*LIMIT, log)
    assert (report["start"], report["clients"]) == ("2027-03-01T10:00:05Z", 1)
