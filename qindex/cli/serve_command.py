"""The command that puts an index behind HTTP."""

from typing import Annotated

from typer import Option

from qindex.cli.options import DeviceOption, IndexOption


def serve(
    index: IndexOption = "default",
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="With 0, any free one.")] = 8000,
    expose: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Metadata to show and filter on. May be repeated."),
    ] = None,
    private: Annotated[
        bool, Option("--private", help="Reads need a token too: QINDEX_READ_TOKEN.")
    ] = False,
    origin: Annotated[
        list[str] | None,
        Option(metavar="URL", help="A site whose pages may search. May be repeated."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name to answer to. May be repeated.")
    ] = None,
    root_path: Annotated[
        str, Option(metavar="PATH", help="The sub-path under which a proxy serves it.")
    ] = "",
    queue: Annotated[int, Option(min=1, help="Requests that may wait; more get 503.")] = 128,
    replica: Annotated[
        str | None, Option(envvar="QINDEX_REPLICA", metavar="URL", help="PostgreSQL, for reads.")
    ] = None,
    device: DeviceOption = "auto",
) -> None:
    """Serve an index over HTTP, with pages to ask and to review. Writes need QINDEX_TOKEN.

    Example: qindex serve --expose category --origin https://example.com
    """
    from qindex.search.index import Index
    from qindex.server import running

    with Index.open(index, device=device, replica=replica) as opened:
        running.serve(
            opened,
            host,
            port,
            private=private,
            exposed=expose or (),
            origins=origin or (),
            names=allow_host or (),
            root_path=root_path,
            queue=queue,
        )
