"""How a study in progress speaks to its user."""

import logging


class Reporter:
    """From Python, remarks go to the logger "surrogate", which shows them on standard error unless configured."""

    echoes_every_model = False  # show the first run's values for a Python model too
    shows_leading = False

    def say(self, remark: str) -> None:
        logging.getLogger("surrogate").warning(remark)

    def progress(self, label: str, ended: int, total: int, failed: int) -> None:
        """Called whenever a run ends, and when the work turns to something else."""

    def leading(self, names: list[str]) -> None:
        """The inputs that matter most so far."""
