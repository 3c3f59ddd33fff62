"""The usual ways to leak in Python. In each, something forgotten still refers to the object."""

import functools
import gc
import weakref
from collections.abc import Callable


class Page:
    def render(self) -> None:
        raise ValueError("no such template")


# Each of these uses a page and is done with it. It returns what the program goes on holding.


def cache(page: Page, mended: bool) -> object:
    return weakref.WeakValueDictionary(home=page) if mended else {"home": page}


def memoised_function(page: Page, mended: bool) -> object:
    @functools.lru_cache(maxsize=2 if mended else None)
    def title(_page: Page) -> str:
        return "title"

    for each in (page, Page(), Page()):
        title(each)
    return title


def listener(page: Page, mended: bool) -> object:
    return [weakref.WeakMethod(page.render) if mended else page.render]


def saved_exception(page: Page, mended: bool) -> object:
    try:
        page.render()
    except ValueError as error:
        # The traceback holds every frame that it passed through, with all their locals.
        return str(error) if mended else error
    return None


def default_argument(page: Page, mended: bool) -> object:
    def visit(page: Page, seen: list[Page] = []) -> None:  # noqa: B006 (the leak on show)
        seen.append(page)

    visit(page, []) if mended else visit(page)
    return visit


def paused_generator(page: Page, mended: bool) -> object:
    lines = (line for line in (page, page))
    next(lines)
    if mended:
        lines.close()
    return lines


def outcome(use: Callable[[Page, bool], object], mended: bool) -> str:
    page = Page()
    watch = weakref.ref(page)
    _held = use(page, mended)
    del page
    gc.collect()
    return "freed" if watch() is None else "leaked"


def leaks() -> None:
    ways = (cache, memoised_function, listener, saved_exception, default_argument, paused_generator)
    for use in ways:
        print(
            f"{use.__name__.replace('_', ' ')}: {outcome(use, False)}; mended: {outcome(use, True)}"
        )
