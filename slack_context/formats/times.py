"""Writes times briefly: the date and the minute only where they have changed."""

import functools
from datetime import date

from ..model import END_OF_TIME

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()


class Clock:
    """Remembers the last time that it wrote, and leaves out what has not changed since."""

    def __init__(self, last: int = 0) -> None:
        self.last = last

    def is_news(self, time: int) -> bool:
        return time // MINUTE != self.last // MINUTE

    def write(self, time: int, *, exact: bool = False) -> str:
        if not time:
            return ""
        day, since_midnight = divmod(min(time, END_OF_TIME), DAY)
        text = _time_of_day(since_midnight // MINUTE)
        if exact:
            text = f"{text}:{since_midnight % MINUTE // SECOND:02}"
        if not self.last:
            text = f"{_date(day)} {text} UTC"
        elif day != (last_day := min(self.last, END_OF_TIME) // DAY):
            today = _date(day)
            is_same_year = today.year == _date(last_day).year
            text = f"{_MONTHS[today.month - 1]} {today.day} {text}" if is_same_year else f"{today} {text}"
        self.last = time
        return text


def _date(day: int) -> date:
    return date.fromordinal(_EPOCH + day)


@functools.cache
def _time_of_day(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"
