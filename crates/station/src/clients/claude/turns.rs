//! When a window's turn has ended, and how.
//!
//! Esc fires no hook, and Claude Code does not wait for `StopFailure`. So a failed turn looks like
//! an interrupted one until its hook comes, by which time the window can be idle or in another
//! turn.

use std::collections::VecDeque;

use crewline_protocol::ops::{Presence, SeatEvent, TurnEnd};

/// How long a window must be idle with no hook before its turn counts as interrupted.
const FAILURE_TIMEOUT_MS: i64 = 2000;
/// How many ended turns are remembered. While an API is down, several turns can fail before the
/// first one's hook has run.
const MAX_ENDED_TURNS: usize = 16;

#[derive(Default)]
pub struct ClaudeTurns {
    open: Option<Turn>,
    /// The ids of the ended turns, newest first.
    ended_ids: VecDeque<String>,
}

struct Turn {
    id: String,
    /// When the turn last received input.
    last_input_at: i64,
    /// The outcome that a stop hook reported. Another `Stop` hook may still continue the turn, so
    /// the turn ends only once the window is idle or another turn begins.
    stopped: Option<TurnEnd>,
    has_gone_idle: bool,
}

impl ClaudeTurns {
    pub fn open_id(&self) -> Option<&str> {
        self.open.as_ref().map(|turn| turn.id.as_str())
    }

    pub fn has_stopped(&self) -> bool {
        self.open.as_ref().is_some_and(|turn| turn.stopped.is_some())
    }

    pub fn has_ended(&self, id: &str) -> bool {
        self.ended_ids.iter().any(|ended_ids| ended_ids == id)
    }

    /// Whether starting the turn `next` would end a turn whose outcome no hook has reported.
    pub fn is_cut_short_by(&self, next: &str) -> bool {
        self.open_id().is_some_and(|id| id != next) && !self.has_stopped()
    }

    pub fn record_input(&mut self, id: String, now: i64) {
        self.open = Some(Turn { id, last_input_at: now, stopped: None, has_gone_idle: false });
    }

    pub fn stop(&mut self, id: String, end: TurnEnd, now: i64) {
        self.open = Some(Turn { id, last_input_at: now, stopped: Some(end), has_gone_idle: false });
    }

    pub fn end(&mut self) -> Option<SeatEvent> {
        let Turn { id, stopped, .. } = self.open.take()?;
        self.ended_ids.push_front(id.clone());
        self.ended_ids.truncate(MAX_ENDED_TURNS);
        Some(SeatEvent::TurnEnded { turn: id, end: stopped.unwrap_or(TurnEnd::Interrupted) })
    }

    /// Ends the open turn if it is over. `seen` is the session file's presence, and the time when
    /// that last changed.
    pub fn end_if_over(
        &mut self,
        seen: Option<(Presence, i64)>,
        tracker: bool,
        now: i64,
    ) -> Option<SeatEvent> {
        let turn = self.open.as_mut()?;
        // The clock may have been set back, which affects Claude Code's times too.
        turn.last_input_at = turn.last_input_at.min(now);
        let is_over = match seen {
            Some((Presence::Idle, since)) => {
                turn.has_gone_idle = since >= turn.last_input_at;
                turn.stopped.is_some()
                    || turn.has_gone_idle && (now - since).abs() >= FAILURE_TIMEOUT_MS
            }
            // An unattended run exits as soon as its turn is over.
            Some(_) if tracker => false,
            _ => turn.stopped.is_some(),
        };
        if is_over { self.end() } else { None }
    }

    /// Ends the open turn of a window that has exited, if the window had gone idle. A turn that the
    /// window died in is not ended, so its mail is delivered again.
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
        let mut turns = ClaudeTurns::default();
        turns.record_input("a".into(), 3_600_000);
        assert!(turns.end_if_over(Some((Presence::Busy, 3_600_000)), true, 100).is_none());
        assert!(turns.end_if_over(IDLE, true, 200 + FAILURE_TIMEOUT_MS).is_some());
    }

    fn in_a_turn() -> ClaudeTurns {
        let mut turns = ClaudeTurns::default();
        turns.record_input("a".into(), 100);
        turns
    }

    fn ended(end: TurnEnd) -> Option<SeatEvent> {
        Some(SeatEvent::TurnEnded { turn: "a".into(), end })
    }

    #[test]
    fn idle_turn_is_interrupted_unless_failure_arrives() {
        let (mut escaped, mut failed) = (in_a_turn(), in_a_turn());
        let last_moment = 200 + FAILURE_TIMEOUT_MS - 1;
        assert_eq!(escaped.end_if_over(IDLE, true, last_moment), None);
        assert_eq!(escaped.end_if_over(IDLE, true, last_moment + 1), ended(TurnEnd::Interrupted));

        assert_eq!(failed.end_if_over(IDLE, true, last_moment), None);
        failed.stop("a".into(), TurnEnd::Failed, last_moment);
        assert_eq!(failed.end_if_over(IDLE, true, last_moment), ended(TurnEnd::Failed));
    }

    #[test]
    fn idle_status_before_prompt_is_ignored() {
        let mut turns = in_a_turn();
        assert_eq!(turns.end_if_over(Some((Presence::Idle, 99)), true, 60_000), None);
        assert_eq!(turns.end_if_idle(), None);
    }

    #[test]
    fn a_window_that_exits_after_esc_was_interrupted() {
        let mut turns = in_a_turn();
        assert_eq!(turns.end_if_over(IDLE, true, 300), None);
        // The session file is deleted as the window exits.
        assert_eq!(turns.end_if_over(None, true, 400), None);
        assert_eq!(turns.end_if_idle(), ended(TurnEnd::Interrupted));
    }

    #[test]
    fn new_turn_cuts_open_turn_short_and_ended_turns_are_remembered() {
        let mut turns = in_a_turn();
        assert!(turns.is_cut_short_by("b") && !turns.is_cut_short_by("a"));
        turns.stop("a".into(), TurnEnd::Failed, 200);
        assert!(!turns.is_cut_short_by("b"));
        for id in ["b", "c"] {
            turns.end();
            turns.record_input(id.into(), 300);
        }
        assert!(turns.has_ended("a") && !turns.has_ended("c"));
    }
}
