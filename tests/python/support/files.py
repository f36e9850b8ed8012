"""What a table has in storage."""

from pyarrow.fs import FileSelector
from pyiceberg.table import Table


def stored_files(table: Table) -> set[str]:
    """The paths of all files under the table's location, relative to it."""
    scheme, host, folder = table.io.parse_location(table.location())
    listing = FileSelector(folder, recursive=True, allow_not_found=True)
    files = table.io.fs_by_scheme(scheme, host).get_file_info(listing)
    return {file.path.removeprefix(f"{folder}/") for file in files if file.is_file}
