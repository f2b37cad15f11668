"""`lotwatch demo`: a simulated plant with planted incidents."""

import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from lotwatch.cli import options
from lotwatch.cli.cluster import kafka_options
from lotwatch.cli.stopping import wait_for_signal
from lotwatch.errors import LotwatchError
from lotwatch.streams.connection import Kafka

_REPORT = Path("lotwatch-demo.html")


@click.command("demo")
@click.option("--once", is_flag=True, help="Write the report and exit, as it does with no terminal.")
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"Where to write the HTML report.  [default: {_REPORT}, unless it serves the console]",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The console's. 0 takes any free port."
)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="Another seed gives other samples.")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new folder to keep the store in.  [default: a temporary one]",
)
@click.option("--publish", is_flag=True, help="Send the samples to --broker, and store models in --redis.")
@kafka_options(required=False)
@click.option("--redis", metavar="URL", help="The workers' store, for --publish.")
@options.namespace
def command(
    once: bool,
    report_path: Path | None,
    port: int,
    seed: int,
    data: Path | None,
    publish: bool,
    kafka: Kafka | None,
    redis: str | None,
) -> None:
    """Run a simulated dairy, oil survey, vinegar line and label feed with planted incidents.

    It prints what was caught, missed and falsely flagged, and serves the console until Ctrl-C.
    With --publish, workers judge the samples instead, and clean ones follow unless --once is given.
    """
    # LOTWATCH_BROKER in the environment must not be enough to send simulated samples to a real cluster.
    if not publish:
        _refuse_lone_broker()
        serving = not once and sys.stdout.isatty()
        _run_here(data, seed, port if serving else None, report_path or (None if serving else _REPORT))
    elif kafka and redis:
        _publish(kafka, redis, seed, once)
    else:
        raise click.UsageError("--publish needs --broker and --redis")


def _refuse_lone_broker() -> None:
    source = click.get_current_context().get_parameter_source
    if click.core.ParameterSource.COMMANDLINE in (source("broker"), source("redis")):
        raise click.UsageError("--broker and --redis are for --publish, which sends simulated samples there")


def _run_here(data: Path | None, seed: int, port: int | None, report_path: Path | None) -> None:
    from lotwatch.demo import local, plant
    from lotwatch.demo.report import report
    from lotwatch.web.server import Server

    if data and data.exists() and any(data.iterdir()):
        raise LotwatchError(
            f"{data} is not empty, and simulated samples need a store of their own: change --data"
        )
    if report_path and not report_path.parent.is_dir():
        raise LotwatchError(f"cannot write {report_path}: there is no such folder; change --report")
    with ExitStack() as stack:
        folder = data or Path(stack.enter_context(TemporaryDirectory(prefix="lotwatch-demo-")))
        monitor = stack.enter_context(local.open_monitor(folder))
        server = None if port is None else stack.enter_context(Server(monitor, port=port))
        if server:
            options.say(f"watch the alerts arrive at {server.url}")
        options.say("the first run after installing is slower, since it compiles the models' kernels")
        page = report(local.run(monitor, plant.lines(time.time(), seed), options.say), seed)
        print()
        page.print(sys.stdout)
        sys.stdout.flush()
        if report_path:
            _write(report_path, page.html())
        if server:
            wait_for_signal(f"\nthe console is at {server.url}; Ctrl-C stops it")


def _write(path: Path, page: str) -> None:
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise LotwatchError(f"cannot write {path}: {error.strerror}; change --report") from error
    options.say(f"\nthe report is in {path}")


def _publish(kafka: Kafka, redis: str, seed: int, once: bool) -> None:
    from lotwatch.demo import cluster, plant
    from lotwatch.store.models import Models
    from lotwatch.streams.publisher import Publisher

    run = time.strftime("%m%d%H%M%S")
    with closing(options.open_store(Path(), redis)) as store, Publisher(kafka) as publisher:
        cluster.publish(publisher, Models(store), plant.lines(time.time(), seed, run), options.say)
        options.say(f"{publisher.delivered:,} delivered")
        if not once:
            options.say("clean tankers follow, until Ctrl-C or for a day")
            with suppress(KeyboardInterrupt):
                cluster.keep_publishing(publisher, seed, run)
