"""The answers that a listener gives when it names no class, and how classes stay clear of them."""

NO_SIGNAL = "no signal"
UNKNOWN = "unknown"


def label_of(class_name: str) -> str:
    """What a verdict calls a model's class.

    >>> label_of("QPSK"), label_of("no signal")
    ('QPSK', 'no signal (class)')
    """
    return f"{class_name} (class)" if class_name in (NO_SIGNAL, UNKNOWN) else class_name
