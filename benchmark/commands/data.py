"""The `seldbench data` commands."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from .options import Verbose

data = Typer(name="data", help="List, fetch and verify public datasets.", no_args_is_help=True, rich_markup_mode=None)

PartsOption = Annotated[
    list[str] | None,
    Option("--part", metavar="PART", help="Such as foa, mic or metadata; evaluation adds that set. Repeatable."),
]
JsonOption = Annotated[bool, Option("--json", help="Print a JSON list of records.")]


@data.command("list")
def list_datasets(as_json: JsonOption = False, verbose: Verbose = False) -> None:
    """List the datasets and their fetched parts."""
    from ...scenes.downloads.registry import get_data_directory, list_data

    records = list_data()
    if as_json:
        print(json.dumps(records, indent=2))
        return
    for record in records:
        parts = [part + "*" * (part in record["default_parts"]) for part in record["parts"]]
        checksums = record["checksums"].values()
        print(f"{record['name']:<20}{record['title']}; {record['licence']}")
        if parts:
            print(f"{'':<20}parts: {', '.join(parts)}")
        fetched = ", ".join(record["fetched"]) or "nothing"
        print(f"{'':<20}checksums known: {sum(map(bool, checksums))} of {len(checksums)}; fetched: {fetched}")
    print(f"\n* fetched by default. The data directory is {get_data_directory()} (set SELDBENCH_DATA to change it).")


@data.command("fetch")
def fetch_datasets(
    names: Annotated[list[str], Argument(metavar="NAME...", help="One or more names from `seldbench data list`.")],
    parts: PartsOption = None,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="Download from URL/NAME/FILE. [default: $SELDBENCH_MIRROR]")
    ] = None,
    archives: Annotated[
        Path | None, Option(metavar="DIR", help="Read the published files from this directory; download nothing.")
    ] = None,
    keep_archives: Annotated[bool, Option("--keep-archives", help="Keep the archives after extraction.")] = False,
    verbose: Verbose = False,
) -> None:
    """Download, verify and extract datasets, and print the path of each. An interrupted fetch resumes."""
    from ...scenes.downloads.fetch import fetch_data, validate_selection

    unique_names = list(dict.fromkeys(names))
    validate_selection(unique_names, parts or (), archives)
    for name in unique_names:
        print(fetch_data(name, parts or (), mirror=mirror, archives=archives, keep_archives=keep_archives), flush=True)


@data.command("verify")
def verify_dataset(
    name: Annotated[str, Argument(help="A name from `seldbench data list`.")],
    path: Annotated[Path | None, Argument(help="A file or directory. [default: the fetched copy]")] = None,
    parts: PartsOption = None,
    as_json: JsonOption = False,
    verbose: Verbose = False,
) -> None:
    """Verify a copy of a dataset, as archives or extracted. The exit status is 2 if any status is bad."""
    from ...scenes.common.errors import InputError
    from ...scenes.downloads.registry import get_dataset_spec
    from ...scenes.downloads.verify import verify_data

    results = verify_data(name, path, parts or ())
    if as_json:
        print(json.dumps([vars(result) for result in results], indent=2, default=str))
    else:
        print("\n".join(f"{result.status:<11}{result.path}: {result.detail}" for result in results))
    if failed := [result.path.name for result in results if result.status == "bad"]:
        raise InputError(
            f"verification of {name} failed for {', '.join(failed)}. {get_dataset_spec(name).note}".strip()
        )
