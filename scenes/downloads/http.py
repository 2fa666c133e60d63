"""Resumable HTTP download of one file, with retries (RFC 9110). pooch cannot resume a download."""

import logging
import re
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from importlib.metadata import version
from math import ceil
from pathlib import Path
from time import sleep, time

import requests

from ..common.errors import DownloadError
from .integrity import CHUNK_SIZE, check_disk_space
from .progress import ProgressReporter

logger = logging.getLogger(__name__)

MAX_DOWNLOAD_GB = 50
RETRY_DELAYS = (1, 4, 15, 60)
"""Seconds before each retry. The sequence restarts after an attempt that adds bytes to the partial file."""
MAX_RETRY_DELAY = 300
TIMEOUT_SECONDS = 60
RETRYABLE_STATUSES = {403, 408, 429, 500, 502, 503, 504}
"""403 is included because hosts also use it for temporary blocks of a client."""

_ALTERNATIVE_SOURCES = "use --mirror, or download the file with a browser and use --archives"


class _UnexpectedResponseError(requests.RequestException):
    """A successful status whose body is not the requested content, such as a maintenance page."""


def download_file(url: str, path: Path, expected_size: int | None, reporter: ProgressReporter) -> None:
    """Download a file through `PATH.part`, which is only ever appended to, so that a later call resumes it.

    The caller must verify the result, since its bytes may come from several responses.

    Args:
        url: An HTTP or HTTPS URL.
        path: The destination, which is created when the download is complete.
        expected_size: The size in bytes, or None if unknown.
        reporter: Receives the progress and the retry messages.

    Raises:
        DownloadError: The failure is permanent, or the retries are exhausted.
    """
    partial_path = path.with_name(f"{path.name}.part")
    partial_path.touch()
    delays, is_complete = iter(RETRY_DELAYS), False
    while not is_complete:
        offset, failure = partial_path.stat().st_size, None
        try:
            is_complete = _download_remainder(url, partial_path, expected_size, reporter)
        except requests.RequestException as error:
            failure = error
        if partial_path.stat().st_size > offset:
            delays = iter(RETRY_DELAYS)
        if failure is None:
            continue
        reason, is_retryable = _classify_error(failure)
        if not is_retryable:
            raise DownloadError(f"{url}: {reason}; {_ALTERNATIVE_SOURCES}")
        if (delay := next(delays, None)) is None:
            raise DownloadError(
                f"{url}: {reason}; repeat the command to resume {partial_path}, or {_ALTERNATIVE_SOURCES}"
            )
        delay = max(delay, _parse_retry_after(failure.response))
        reporter.log(f"{path.name}: {reason}; retrying in {delay} s")
        sleep(delay)
    partial_path.replace(path)


def _download_remainder(url: str, partial_path: Path, expected_size: int | None, reporter: ProgressReporter) -> bool:
    """Append the body of one response to `partial_path`, and return whether the file is complete."""
    offset, max_size = partial_path.stat().st_size, expected_size or MAX_DOWNLOAD_GB * 10**9
    size_error = DownloadError(f"{url}: size exceeds the limit of {max_size:,} bytes for this file")
    # Ranges and lengths count encoded bytes, so content encoding must be disabled.
    headers = {"User-Agent": f"seldbench/{version('seldbench')}", "Accept-Encoding": "identity"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        logger.debug("Request for %s from byte %d: status %d", partial_path.stem, offset, response.status_code)
        if offset and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return True
        response.raise_for_status()
        position, declared_size = _parse_body_range(response, offset)
        if declared_size and declared_size > max_size:
            raise size_error
        if offset and declared_size is not None and declared_size < (expected_size or offset):
            reason = f"the server sent a different file of {declared_size:,} bytes"
            raise _UnexpectedResponseError(reason, response=response)
        total_size = declared_size or expected_size
        check_disk_space(partial_path.parent, (total_size or 0) - offset)
        description = f"downloading {partial_path.stem}"
        with partial_path.open("ab") as file, reporter.track(description, total_size, offset) as report_progress:
            for chunk in response.iter_content(CHUNK_SIZE):
                if position + len(chunk) > max_size:
                    raise size_error
                # A server that ignores the Range header repeats the bytes before `offset`.
                report_progress(file.write(chunk[max(0, offset - position) :]))
                file.flush()  # received bytes must survive SIGKILL
                position += len(chunk)
    is_partial = response.status_code == HTTPStatus.PARTIAL_CONTENT
    is_complete = position >= total_size if total_size else position >= offset and not is_partial
    if not is_complete and position <= offset:
        raise _UnexpectedResponseError(f"the response contains no data after byte {offset:,}", response=response)
    return is_complete


def _parse_body_range(response: requests.Response, offset: int) -> tuple[int, int | None]:
    """Return the file position of the first body byte, at most `offset`, and the file size if it is declared."""
    if response.headers.get("Content-Type", "").lower().startswith("text/html"):
        raise _UnexpectedResponseError("the server sent an HTML page instead of the file", response=response)
    if response.status_code != HTTPStatus.PARTIAL_CONTENT:
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() else None
    content_range = response.headers.get("Content-Range", "")
    match = re.fullmatch(r"bytes (\d+)-\d+/(?:(\d+)|\*)", content_range.strip(), re.IGNORECASE)
    if not match or int(match[1]) > offset:
        reason = f"Content-Range is {content_range!r}, expected a range from byte {offset}"
        raise _UnexpectedResponseError(reason, response=response)
    return int(match[1]), int(match[2]) if match[2] else None


def _classify_error(error: requests.RequestException) -> tuple[str, bool]:
    """Return a description of `error`, and whether a retry may succeed."""
    if isinstance(error, requests.HTTPError) and (response := error.response) is not None:
        return f"HTTP status {response.status_code} {response.reason}", response.status_code in RETRYABLE_STATUSES
    if isinstance(error, _UnexpectedResponseError | requests.exceptions.SSLError | requests.exceptions.ProxyError):
        return str(error), True
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the connection failed or timed out", True
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection closed before the end of the response", True
    return str(error), False


def _parse_retry_after(response: requests.Response | None) -> int:
    """Return the seconds that Retry-After requests, at most MAX_RETRY_DELAY; 0 if it is absent or invalid."""
    if response is None:
        return 0
    value = response.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return min(int(value), MAX_RETRY_DELAY)
    if (retry_time := _parse_http_date(value)) is None:
        return 0
    # The Date header makes the delay independent of the local clock.
    current_time = _parse_http_date(response.headers.get("Date", "")) or time()
    return min(ceil(retry_time - current_time), MAX_RETRY_DELAY)


def _parse_http_date(value: str) -> int | None:
    """Return the Unix time of `value`, or None if it is not a date."""
    try:
        return mktime_tz(fields) if (fields := parsedate_tz(value)) else None
    except ValueError, OverflowError:
        return None
