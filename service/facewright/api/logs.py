"""The server's log, as text or as JSON lines."""

import json
import logging
import warnings
from datetime import UTC, datetime


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def start_logging(as_json: bool) -> None:
    """JSON lines include one for each request."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines() if as_json else None)
    logging.basicConfig(format="%(message)s", handlers=[handler], force=True)
    logging.getLogger("facewright").setLevel(logging.DEBUG if as_json else logging.INFO)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes a bad form
    warnings.filterwarnings("ignore", module="PIL")  # about damaged photos, whose senders are told
