"""doctriage serve"""

import click

from doctriage import server
from doctriage.cli.output import say
from doctriage.cli.session import Session, with_session


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", default=2, show_default=True, type=click.IntRange(1, 256))
@with_session
def serve(session: Session, host: str, port: int, workers: int) -> None:
    """Serve the API and the pages and, without Redis, run the background jobs."""
    session.ensure_project()
    session.service.close()
    server.serve(session.deployment, host, port, workers, lambda: say(f"Serving on http://{host}:{port}"))
