"""Where a report and its clips go. Imports no library."""

from pathlib import Path

from seas_mm.paths import check_output, check_output_folder, derived_name


def clips_folder(report: Path) -> Path:
    return report.parent / derived_name(report.stem, "_clips")


def check_report_path(report: Path, clips: bool) -> None:
    check_output(report)
    if clips:
        check_output_folder(clips_folder(report))
