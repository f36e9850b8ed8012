"""Checks of a table's metadata, made with PyIceberg."""

from collections import Counter

from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.table import Table

RECORD_TOTALS = {
    DataFileContent.DATA: "total-records",
    DataFileContent.POSITION_DELETES: "total-position-deletes",
    DataFileContent.EQUALITY_DELETES: "total-equality-deletes",
}


def live_entries(table: Table) -> list:
    manifests = table.current_snapshot().manifests(table.io)
    return [entry for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io)]


def assert_totals_match_manifests(table: Table) -> None:
    files = [entry.data_file for entry in live_entries(table)]
    totals = Counter(dict.fromkeys([*RECORD_TOTALS.values(), "total-data-files", "total-delete-files"], 0))
    for file in files:
        totals[RECORD_TOTALS[file.content]] += file.record_count
        totals["total-data-files" if file.content == DataFileContent.DATA else "total-delete-files"] += 1
    # A deletion vector counts for the size of its blob, which PyIceberg does not read from a manifest.
    if all(file.file_format != FileFormat.PUFFIN for file in files):
        totals["total-files-size"] = sum(file.file_size_in_bytes for file in files)
    summary = table.current_snapshot().summary
    assert {key: int(summary[key]) for key in totals} == dict(totals)
