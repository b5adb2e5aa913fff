"""Rewrite the files in dashboards/:  python -m deploy.grafana.generate"""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana import daemon, models

FOLDER = Path(__file__).parent / "dashboards"


def files():
    encoder = JSONEncoder(sort_keys=True, indent=1)
    boards = {"models.json": models.dashboard(), "daemon.json": daemon.dashboard()}
    return {FOLDER / name: encoder.encode(board) + "\n" for name, board in boards.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
