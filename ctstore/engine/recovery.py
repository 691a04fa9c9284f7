"""How a writer picks up where the last one stopped. A crash in here changes nothing."""

from contextlib import ExitStack, closing

from ctstore.engine import checkpoint
from ctstore.engine.reader import replay
from ctstore.engine.state import Resources, State
from ctstore.storage import files
from ctstore.storage.database import Database
from ctstore.storage.files import damage, explained
from ctstore.storage.folder import Folder
from ctstore.storage.log import Log
from ctstore.storage.pages import Pages


def recover(folder: Folder, resources: Resources) -> tuple[State, Log]:
    """The stored state and its log. The caller must close the log and the state's database."""
    with ExitStack() as undo, explained("open", folder.path):
        try:
            database = undo.enter_context(closing(Database.open(folder.current())))
            database.succeed_writer()
            with closing(database.read()) as reading:
                root = checkpoint.read_root(reading)
                strays = reading.numbers(root.next_page)
            log = undo.enter_context(closing(Log(database.path, root.epoch, "r+b")))
        except FileNotFoundError as error:
            raise damage(f"{error.filename} is missing") from None
        folder.drop_other_generations()
        if strays:
            database.write({}, strays)
        files.step("strays dropped")
        pages = Pages(database, root.next_page, True)
        undo.callback(pages.discard)
        state = checkpoint.load(pages, root, resources)
        replay(log, state)
        files.step("log replayed")
        log.seal()
        checkpoint.drop_other_logs(log)
        undo.pop_all()
    return state, log
