"""Starting, reloading and stopping the daemon's parts, in order."""

import asyncio
import logging
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path

from prometheus_client import disable_created_metrics

from streameval import __version__, logs
from streameval.allocator import keep_freed_memory
from streameval.daemon.access import Access, tls_context
from streameval.daemon.clock import Clock
from streameval.daemon.feeds import Feeds
from streameval.daemon.health import Health
from streameval.daemon.intake import Intake
from streameval.daemon.ledger import Ledger
from streameval.daemon.listener import Listener, bind
from streameval.daemon.parcel import Decoders
from streameval.daemon.rejects import Rejects
from streameval.daemon.room import Room
from streameval.daemon.routes import Routes
from streameval.daemon.scrape import Scrapes
from streameval.daemon.worker import InternalError, Worker
from streameval.engine import Report
from streameval.errors import UserError
from streameval.notify import Notifier
from streameval.startup import ConfigSource, Setup, load_setup
from streameval.store import Store

Alongside = Callable[[str], Awaitable[None]]
NOTIFIER_NOTE = "notifier"

log = logging.getLogger(__name__)


def serve(
    config: ConfigSource, listen: str, data_dir: Path | None, *, alongside: Alongside | None = None
) -> None:
    """Run the daemon until SIGTERM or SIGINT.

    With no `data_dir`, nothing is written to disk. `alongside` is started with the daemon's URL
    once that is ready, and cancelled when it stops; if it fails, the daemon stops too.
    """
    signal.signal(
        signal.SIGHUP, signal.SIG_IGN
    )  # by default it would end a daemon that is starting
    setup = load_setup(config)
    logs.configure(setup.config.log.format, setup.config.log.level)
    keep_freed_memory()
    disable_created_metrics()  # type: ignore[no-untyped-call]

    async def run(sock: socket.socket) -> None:
        await Daemon(config, setup, sock).run(data_dir, alongside)

    with bind(listen) as sock:
        asyncio.run(run(sock))


class Daemon:
    def __init__(self, source: ConfigSource, setup: Setup, sock: socket.socket) -> None:
        config = self.config = setup.config
        self.ready = False
        self.health = Health()
        self.rejects = Rejects()
        self.room = Room(config.limits.max_queue_bytes)
        self.listener = Listener(sock, tls_context(config), config.limits.max_connections)
        self.access = Access(config, loopback=self.listener.loopback)
        self._source = source
        self._setup = setup
        self._loop = asyncio.get_running_loop()
        self._stopping = asyncio.Event()
        self._reloading = asyncio.Lock()
        self._hangups: set[asyncio.Task[None]] = set()
        self.health.queue_bytes.set_function(lambda: self.room.used)
        self.health.connections.set_function(lambda: len(self.listener.connections()))

    async def run(self, data_dir: Path | None, alongside: Alongside | None) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            self._loop.add_signal_handler(number, self._stopping.set)
        self._loop.add_signal_handler(signal.SIGHUP, self._on_hangup)
        async with AsyncExitStack() as stack:  # undone from the last line up
            store = stack.enter_context(closing(Store(data_dir)))
            ledger = Ledger(store, self._setup, Clock(), self.health, self.rejects)
            self.worker = Worker(ledger, self._on_tick_in_worker)
            self.scrapes = Scrapes(self.worker, self.health)
            self.intake = Intake(self.worker)
            self.feeds = Feeds(self.worker, self.room, self.rejects)
            self.health.registry.register(self.feeds)
            ledger.read_up_to = self.feeds.read_up_to
            stack.push_async_callback(asyncio.to_thread, self.worker.stop)
            stack.callback(self.intake.close)
            stack.push_async_callback(asyncio.to_thread, self.feeds.stop)
            stack.push_async_callback(self._reloading.acquire)
            async with self._reloading:
                await self.listener.start(Routes(self).application())
                stack.push_async_callback(self.listener.stop)
                await asyncio.to_thread(self.worker.start)
                await stack.enter_async_context(self._notifying())
                self.feeds.start()
                self._loaded()
                self.ready = True
            kept = f"data in {data_dir}" if data_dir else "nothing kept on disk"
            log.info("streameval %s is ready on %s (%s)", __version__, self.listener.url, kept)
            try:
                await self._until_stopped(alongside)
            finally:
                self.ready = False
        log.info("stopped")

    async def report(self) -> Report:
        """A report that holds every event acknowledged before the call."""
        return (await asyncio.wrap_future(self.worker.call(self.worker.snapshot))).report

    async def reload(self) -> list[str]:
        """Load the config again, all of it or none. Returns what became of the data."""
        async with self._reloading:
            try:
                changes = await self._reload()
            except Exception as error:
                self.health.reload_ok.set(0)
                log.error("the reload failed, and the running config stays: %s", error)
                raise
            self._loaded()
        log.info("reloaded the config")
        for change in changes:
            log.info("%s", change)
        return changes

    async def _reload(self) -> list[str]:
        setup = await asyncio.to_thread(load_setup, self._source)
        config, ledger = setup.config, self.worker.ledger
        access, tls = Access(config, loopback=self.listener.loopback), tls_context(config)
        if bool(tls) != bool(self.listener.tls):
            raise config.error(("tls",), "turning TLS on or off needs a restart")
        decoders = Decoders(config, durable=ledger.store.durable)

        def switch() -> list[str]:
            with self.feeds.switching_to(decoders):
                return self.worker.call(lambda: ledger.reconfigure(setup, decoders)).result()

        changes = await asyncio.to_thread(switch)
        # Nothing from here on can fail.
        self.config, self.access, self.listener.tls = config, access, tls
        self.room.limit = config.limits.max_queue_bytes
        self.listener.limit = config.limits.max_connections
        self._notifier.reconfigure(config)
        logs.configure(config.log.format, config.log.level)
        return changes

    def _loaded(self) -> None:
        self.health.reload_ok.set(1)
        self.health.reload_time.set_to_current_time()

    def _on_hangup(self) -> None:
        async def reload() -> None:
            with suppress(UserError, InternalError):  # it is in the log and the gauge
                await self.reload()

        task = asyncio.create_task(reload())
        self._hangups.add(task)
        task.add_done_callback(self._hangups.discard)

    def _on_tick_in_worker(self, report: Report) -> None:
        self._loop.call_soon_threadsafe(self._on_tick, report)

    def _on_tick(self, report: Report) -> None:
        if self.ready:
            self.scrapes.ranking.tick()
            self._notifier.update(report.alerts, report.time)
            self.worker.notes = {NOTIFIER_NOTE: self._notifier.state()}

    @asynccontextmanager
    async def _notifying(self) -> AsyncIterator[None]:
        saved, registry = self.worker.ledger.store.notes.get(NOTIFIER_NOTE), self.health.registry
        self._notifier = Notifier(self.config, saved, link=self.listener.url, registry=registry)
        delivering = asyncio.create_task(self._notifier.run())
        # It ends early only through a fault, and a monitor that cannot alert must not run on.
        delivering.add_done_callback(lambda _: self._stopping.set())
        try:
            yield
        finally:
            await self._notifier.close()
            self.worker.notes = {NOTIFIER_NOTE: self._notifier.state()}
            await delivering

    async def _until_stopped(self, alongside: Alongside | None) -> None:
        stopped = asyncio.ensure_future(self._stopping.wait())
        if alongside:
            beside = asyncio.ensure_future(alongside(self.listener.url))
            await asyncio.wait([stopped, beside], return_when=asyncio.FIRST_COMPLETED)
            beside.cancel()
            with suppress(asyncio.CancelledError):
                await beside
        await stopped
