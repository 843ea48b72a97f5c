"""Finds the labelled recordings in a folder, and sets each defended row beside its clean one."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...evaluation.plots import grouped
from ...recordings.metadata import Annotation
from ...recordings.random_access import samples_of
from ...recordings.reading import is_sigmf
from ...recordings.recording import Recording
from ...recordings.sigmf_files import open_all
from ...recordings.truth import CLEAN, Truth, truths
from ..folder import INTRUDER, RECEIVER, Folder
from ..running import progress
from .link_errors import link_figures
from .measuring import Judges, Measured, measure

Row = dict[str, Any]
NO_CLEAN, FAILS_CLEAN = "no clean signal to compare with", "fails on the clean signal"
LEAST_CLEAN_ACCURACY = 0.8  # an intruder that misses more than a fifth unaided was not beaten
_SAME_SNR_DB = 2.0  # blind readings of one SNR differ by about 1 dB
_FAINT_DB = -10.0  # under this, a reading is too rough to compare
_NOISELESS_DB = 30.0  # above this, a blind reading is of the signal's own skirts


@dataclass
class Findings:
    rows: list[Row] = field(default_factory=list)
    unlabelled: list[str] = field(default_factory=list)  # files
    troubles: list[str] = field(default_factory=list)  # why some files could not be measured


@dataclass(frozen=True)
class _Labelled:
    name: str
    recording: Recording
    notes: list[tuple[Annotation, Truth]]


def measure_all(source: Path, judges: Judges) -> Findings:
    """`source` is a folder, or one SigMF recording or archive."""
    findings, measured = Findings(), []
    labelled = list(_labelled(source, findings))
    notes = [truth for each in labelled for _, truth in each.notes]
    overheard = {_point(truth) for truth in notes if truth.role == INTRUDER}
    for each in progress(labelled, "measuring"):
        try:
            with tempfile.TemporaryFile() as store:
                samples = samples_of(each.recording, store)
                measured += [
                    measure(
                        each.recording,
                        each.name,
                        samples,
                        group,
                        judges,
                        is_overheard=point in overheard and role == RECEIVER,
                    )
                    for (point, role), group in grouped(
                        each.notes, lambda note: (_point(note[1]), note[1].role)
                    ).items()
                ]
        except ValueError as error:
            findings.troubles.append(f"cannot measure {each.name}: {error}")
    views = grouped(measured, lambda x: (_point(x.truth), x.truth.experiment or x.recording))
    findings.rows = _with_clean([_row(*group) for group in views.values()])
    return findings


def _labelled(source: Path, findings: Findings) -> Iterator[_Labelled]:
    folder = source if source.is_dir() else source.parent
    raw = Folder(source).recordings() if Folder(source).plan_file.exists() else {}
    files = [
        path
        for path in sorted(source.rglob("*"))
        if is_sigmf(path) and path.suffix.lower() != ".sigmf-data" and path.is_file()
        if path not in raw and not any(x.startswith(".") for x in path.relative_to(source).parts)
    ]
    for path in files if source.is_dir() else [source]:
        try:
            parts = open_all(path)
            for member, recording in parts.items():
                name = str(path.relative_to(folder)) + f"/{member}" * (len(parts) > 1)
                if notes := truths(recording):
                    yield _Labelled(name, recording, notes)
                else:
                    findings.unlabelled.append(name)
        except ValueError as error:
            findings.troubles.append(str(error))


def _point(truth: Truth) -> tuple[Any, ...]:
    return truth.experiment, truth.modulation, truth.defense, truth.gain


def _row(*views: Measured) -> Row:
    """The link as the receiver heard it, and the verdicts from the intruder's radio, if any."""
    receiver = next((x for x in views if x.truth.role != INTRUDER), None)
    spy = next((x for x in views if x.truth.role == INTRUDER), views[0])
    main = receiver or spy
    truth, offset = main.truth, main.offset
    faults = [*main.faults, *(f"{x} at the intruder" for x in spy.faults if x not in main.faults)]
    return {
        "modulation": truth.modulation,
        "defense": truth.defense,
        "gain": truth.gain,
        "snr_db": main.snr_db,
        "frequency_offset": offset,
        "frequency_offset_hz": offset * main.rate if offset is not None and main.rate else None,
        **(receiver.link if receiver else link_figures([])),
        "accuracy": next(iter(spy.intruders.values()))["accuracy"],
        "intruder_snr_db": spy.snr_db,
        "intruder_radio": spy.truth.role or RECEIVER,
        "intruders": spy.intruders,
        "faults": faults,
        "simulated": main.is_simulated or spy.is_simulated,
        "experiment": truth.experiment,
        "recording": main.recording,
        "settings": truth.settings,
    }


def _with_clean(rows: list[Row]) -> list[Row]:
    """Adds the clean row's figures and the flags, and puts each clean row ahead of its defended."""
    clean_rows = grouped((x for x in rows if x["defense"] == CLEAN), _conditions)
    order = {}
    for row in rows:
        clean = row if row["defense"] == CLEAN else _nearest(row, clean_rows.get(_conditions(row)))
        faults = list(row["faults"])
        if clean and clean is not row:
            faults += [f"{x} in the clean capture" for x in clean["faults"] if x not in faults]
        for name, figures in row["intruders"].items():
            figures["clean_accuracy"] = clean and clean["intruders"][name]["accuracy"]
            works = (figures["clean_accuracy"] or 0) >= LEAST_CLEAN_ACCURACY
            figures |= {"works_when_clean": works, "is_evidence": works and not faults}
        failing = [name for name, x in row["intruders"].items() if not x["works_when_clean"]]
        row["clean_accuracy"] = next(iter(row["intruders"].values()))["clean_accuracy"]
        row["clean_ber"] = clean and clean["ber"]
        row["flags"] = faults + ([f"{x} {FAILS_CLEAN}" for x in failing] if clean else [NO_CLEAN])
        lead = clean or row
        place = (lead["gain"] or 0, _snr(lead), lead["recording"], row is not clean, row["defense"])
        order[id(row)] = (row["experiment"] or "", row["modulation"], *place)
    return sorted(rows, key=lambda row: order[id(row)])


def _conditions(row: Row) -> tuple[Any, ...]:
    return row["experiment"], row["modulation"], row["gain"], row["intruder_radio"]


def _nearest(row: Row, candidates: list[Row] | None) -> Row | None:
    """One gain is not enough, since an antenna may have moved before a run was resumed."""
    best = min(candidates or [], key=lambda x: abs(_snr(x) - _snr(row)), default=None)
    return best if best and abs(_snr(best) - _snr(row)) <= _SAME_SNR_DB else None


def _snr(row: Row) -> float:
    snr_db = row["intruder_snr_db"]
    return _FAINT_DB if snr_db is None else min(max(snr_db, _FAINT_DB), _NOISELESS_DB)
