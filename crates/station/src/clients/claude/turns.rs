//! When a window's turn has ended, and how.
//!
//! Esc fires no hook, and Claude Code does not wait for `StopFailure`. So a failed turn looks like an
//! interrupted one until its hook comes, by which time the window can be idle or in another turn.

use std::collections::VecDeque;

use crewline_protocol::ops::{Presence, SeatEvent, TurnEnd};

/// How long a window must be idle with no hook for its turn to have been interrupted.
const FAILURE_TIMEOUT_MS: i64 = 2000;
/// While an API is down, several turns can fail before the first one's hook has run.
const MAX_REMEMBERED: usize = 16;

#[derive(Default)]
pub struct Turns {
    open: Option<Turn>,
    /// The ids of those that have ended, the latest first.
    former: VecDeque<String>,
}

struct Turn {
    id: String,
    /// When it last took input.
    fed_at: i64,
    /// The `Stop` hook has fired. Someone else's may still make the turn go on, so it has ended
    /// only once the window is idle or another turn begins.
    stopped: Option<TurnEnd>,
    has_gone_idle: bool,
}

impl Turns {
    pub fn open_id(&self) -> Option<&str> {
        self.open.as_ref().map(|turn| turn.id.as_str())
    }

    pub fn has_stopped(&self) -> bool {
        self.open.as_ref().is_some_and(|turn| turn.stopped.is_some())
    }

    pub fn has_ended(&self, id: &str) -> bool {
        self.former.iter().any(|former| former == id)
    }

    /// Whether `next` would end a turn of which no hook has said how it went.
    pub fn is_cut_short_by(&self, next: &str) -> bool {
        self.open_id().is_some_and(|id| id != next) && !self.has_stopped()
    }

    pub fn feed(&mut self, id: String, now: i64) {
        self.open = Some(Turn { id, fed_at: now, stopped: None, has_gone_idle: false });
    }

    pub fn stop(&mut self, id: String, end: TurnEnd, now: i64) {
        self.open = Some(Turn { id, fed_at: now, stopped: Some(end), has_gone_idle: false });
    }

    pub fn end(&mut self) -> Option<SeatEvent> {
        let Turn { id, stopped, .. } = self.open.take()?;
        self.former.push_front(id.clone());
        self.former.truncate(MAX_REMEMBERED);
        Some(SeatEvent::TurnEnded { turn: id, end: stopped.unwrap_or(TurnEnd::Interrupted) })
    }

    /// `seen` is what the session file says, and since when.
    pub fn end_if_over(
        &mut self,
        seen: Option<(Presence, i64)>,
        attended: bool,
        now: i64,
    ) -> Option<SeatEvent> {
        let turn = self.open.as_mut()?;
        // The clock may have been set back, for Claude Code as for us.
        turn.fed_at = turn.fed_at.min(now);
        let is_over = match seen {
            Some((Presence::Idle, since)) => {
                turn.has_gone_idle = since >= turn.fed_at;
                turn.stopped.is_some()
                    || turn.has_gone_idle && (now - since).abs() >= FAILURE_TIMEOUT_MS
            }
            // An unattended run exits as soon as its turn is over.
            Some(_) if attended => false,
            _ => turn.stopped.is_some(),
        };
        if is_over { self.end() } else { None }
    }

    /// For a window that has exited. A turn that it died in has no end, so its mail comes again.
    pub fn end_if_idle(&mut self) -> Option<SeatEvent> {
        if self.open.as_ref()?.has_gone_idle { self.end() } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDLE: Option<(Presence, i64)> = Some((Presence::Idle, 200));

    #[test]
    fn an_interrupted_turn_ends_after_the_clock_is_set_back() {
        let mut turns = Turns::default();
        turns.feed("a".into(), 3_600_000);
        assert!(turns.end_if_over(Some((Presence::Busy, 3_600_000)), true, 100).is_none());
        assert!(turns.end_if_over(IDLE, true, 200 + FAILURE_TIMEOUT_MS).is_some());
    }

    fn in_a_turn() -> Turns {
        let mut turns = Turns::default();
        turns.feed("a".into(), 100);
        turns
    }

    fn ended(end: TurnEnd) -> Option<SeatEvent> {
        Some(SeatEvent::TurnEnded { turn: "a".into(), end })
    }

    #[test]
    fn an_idle_window_was_interrupted_only_if_no_failure_is_reported_in_time() {
        let (mut escaped, mut failed) = (in_a_turn(), in_a_turn());
        let last_moment = 200 + FAILURE_TIMEOUT_MS - 1;
        assert_eq!(escaped.end_if_over(IDLE, true, last_moment), None);
        assert_eq!(escaped.end_if_over(IDLE, true, last_moment + 1), ended(TurnEnd::Interrupted));

        assert_eq!(failed.end_if_over(IDLE, true, last_moment), None);
        failed.stop("a".into(), TurnEnd::Failed, last_moment);
        assert_eq!(failed.end_if_over(IDLE, true, last_moment), ended(TurnEnd::Failed));
    }

    #[test]
    fn idleness_from_before_the_prompt_ends_nothing() {
        let mut turns = in_a_turn();
        assert_eq!(turns.end_if_over(Some((Presence::Idle, 99)), true, 60_000), None);
        assert_eq!(turns.end_if_idle(), None);
    }

    #[test]
    fn a_window_that_exits_after_esc_was_interrupted() {
        let mut turns = in_a_turn();
        assert_eq!(turns.end_if_over(IDLE, true, 300), None);
        // Its session file goes as it exits.
        assert_eq!(turns.end_if_over(None, true, 400), None);
        assert_eq!(turns.end_if_idle(), ended(TurnEnd::Interrupted));
    }

    #[test]
    fn a_turn_is_cut_short_only_by_another_and_is_remembered_after_several() {
        let mut turns = in_a_turn();
        assert!(turns.is_cut_short_by("b") && !turns.is_cut_short_by("a"));
        turns.stop("a".into(), TurnEnd::Failed, 200);
        assert!(!turns.is_cut_short_by("b"));
        for id in ["b", "c"] {
            turns.end();
            turns.feed(id.into(), 300);
        }
        assert!(turns.has_ended("a") && !turns.has_ended("c"));
    }
}
