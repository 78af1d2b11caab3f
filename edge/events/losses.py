"""The alarm for undelivered events that the log's limits have pushed out."""

from edge.access.events import EventType
from edge.events.recorder import Recorder
from edge.store.event_log import EventLog, describe_loss


def report_loss(events: EventLog, recorder: Recorder) -> None:
    """Runs on the recorder's thread. An outage gets one alarm as the dropping begins, and one with the totals once
    the broker is taking events again. The first is often dropped itself."""
    loss = events.loss
    if loss is None:
        return
    is_over = events.delivered("log") > loss.last_seq
    if is_over or not loss.is_reported:
        loss.is_reported = True
        events.store_loss(None if is_over else loss)
        detail = f"seq {loss.first_seq} to {loss.last_seq}: {describe_loss(loss.events, loss.alarms)}"
        recorder.report(EventType.EVENTS_DROPPED, reason="log_limit", detail=detail)
