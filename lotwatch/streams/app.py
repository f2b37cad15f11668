"""The Faust app, and its agent."""

from collections.abc import AsyncIterable
from pathlib import Path
from typing import Any

import faust

from lotwatch.streams.connection import Kafka
from lotwatch.streams.polling import Feed, Poll, Transport
from lotwatch.streams.topics import INPUTS


class _Untouched(faust.Schema):
    """A poll is already an object, and decoding in Faust would stall on the first bad message."""

    def loads_key(self, app: Any, message: Any, **options: Any) -> None:
        return None

    def loads_value(self, app: Any, message: Any, **options: Any) -> Any:
        return message.value


def make_app(feed: Feed, scratch: Path) -> faust.App:
    kafka = feed.kafka
    app = faust.App(
        kafka.namespace,
        broker=[f"kafka://{server}" for server in kafka.servers],
        broker_credentials=_credentials(kafka),
        datadir=scratch,
        env_prefix="LOTWATCH_FAUST_",
        store="memory://",
        stream_recovery_delay=0,
        stream_wait_empty=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    app.feed = feed  # type: ignore[attr-defined]
    app.transport = Transport(app.conf.broker_consumer, app)
    inputs = app.topic(*map(kafka.topic, INPUTS), schema=_Untouched(), acks=False)

    @app.agent(inputs, name="monitor")
    async def monitor(polls: AsyncIterable[Poll]) -> None:
        try:
            async for poll in polls:
                async with feed.pipeline.lock:
                    await feed.pipeline.process(poll.fetched, poll.read_ahead)
                poll.done.set()
        except Exception as error:
            feed.fail(error)
        finally:
            # Memory may be ahead of the store, or outputs unsent. Only a new process is sure to be right.
            feed.pipeline.loaded = False
            feed.fail(RuntimeError("the agent has ended"))

    return app


def _credentials(kafka: Kafka) -> Any:
    """For the producer that Faust always starts. With SASL, the TLS context must go inside them."""
    context = kafka.client_options().get("ssl_context")
    if kafka.user:
        return faust.SASLCredentials(
            username=kafka.user, password=kafka.password, ssl_context=context, mechanism=kafka.sasl_mechanism
        )
    return context and faust.SSLCredentials(context)
